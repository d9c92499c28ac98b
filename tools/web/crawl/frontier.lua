-- The frontier of one crawl, in a table of its own that lasts until the crawl is finished. Its rows:
--   seen KEY               url:depth, for each URL that has ever been queued
--   job HOST DEPTH KEY     job:url, :depth, :zone, :redirects and :tries; job:lease while a crawler has it
--   host HOST              host:ready (indexed), when it may next be asked; host:lease while it is being asked
-- Leases are columns with deadlines, so what a dead crawler held comes free by itself.
-- KEYS: the table. ARGV: the name of an operation, then its arguments.
-- In a cluster a script can neither make nor drop a table, so the crawler makes it, and it is left empty.
-- luacheck: read globals in_cluster
local frontier = KEYS[1]
local operations = {}

local function call(command, ...) return redis.call(command, frontier, ...) end

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function job_row(host, depth, key) return string.format('job %s %010d %s', host, depth, key) end

local function has_rows(prefix) return #call('CSCAN', 'PREFIX', prefix, 'KEYSONLY', 'COUNT', '1')[2] > 0 end

local function exists(job) return call('CVAL', job, 'job:url') ~= false end

-- From ARGV[first]: whether depth is limited, a depth, a zone, a count of redirects, then each URL's host, key, text.
local function enqueue(first)
  local limited, depth, zone, redirects = unpack(ARGV, first, first + 3)
  for i = first + 4, #ARGV, 3 do
    local host, key = ARGV[i], ARGV[i + 1]
    local known = call('CVAL', 'seen ' .. key, 'url:depth')
    -- Hosts advance at their own pace, so a shorter way to a page may turn up late, and bring more within the limit.
    if not known or (limited == '1' and tonumber(depth) < tonumber(known)) then
      if known then call('CDEL', job_row(host, known, key), 'ALL') end
      call('CPUT', 'seen ' .. key, 'url:depth', depth)
      call('CPUT', job_row(host, depth, key), 'job:url', ARGV[i + 2], 'job:depth', depth, 'job:zone', zone,
        'job:redirects', redirects, 'job:tries', '0')
      call('CPUT', 'host ' .. host, 'host:ready', '0', 'IF', 'host:ready', 'MISSING')
    end
  end
end

local function discard()
  if in_cluster then call('CDELRANGE', 'FROM', 'host') else redis.call('CTABLE', 'DROP', frontier) end
end

-- Queues the seeds, unless the crawl is under way. Returns 1 if it was.
function operations.join()
  if has_rows('job ') then return 1 end
  discard()
  if not in_cluster then
    redis.call('CTABLE', 'CREATE', frontier, 'BUCKETS', '1', 'SPREAD', 'no', 'FAMILY', 'url', 'VERSIONS', '1',
      'FAMILY', 'job', 'VERSIONS', '1', 'FAMILY', 'host', 'VERSIONS', '1')
    redis.call('CINDEX', 'CREATE', frontier, 'host:ready', 'NUM')
  end
  enqueue(2)
  return 0
end

local function claim_from(host_row, lease)
  local prefix = 'job ' .. host_row:sub(#'host ' + 1) .. ' '
  local job = call('CSCAN', 'PREFIX', prefix, 'WHERE', 'job:lease', 'MISSING', 'KEYSONLY', 'COUNT', '1')[2][1]
  if not job then
    if not has_rows(prefix) then call('CDEL', host_row, 'ALL') end
    return nil
  end
  call('CPUT', host_row, 'host:lease', '', 'PX', lease)
  call('CPUT', job, 'job:lease', '', 'PX', lease)
  local function field(name) return call('CVAL', job, 'job:' .. name) end
  return {job, field('url'), tonumber(field('depth')), tonumber(field('zone')), tonumber(field('redirects')),
    call('CINCRBY', job, 'job:tries', '1')}
end

-- Leases the shallowest job of each of up to `most` hosts that are ready. Returns null once the crawl is finished.
function operations.claim(most, lease)
  if not has_rows('job ') then
    discard()
    return false
  end
  local jobs, cursor, time = {}, '0', now()
  repeat
    local page = call('CSCAN', 'BY', 'host:ready', 'WHERE', 'host:ready', 'NUM', 'LE', time,
      'WHERE', 'host:lease', 'MISSING', 'KEYSONLY', 'CURSOR', cursor)
    cursor = page[1]
    for _, host_row in ipairs(page[2]) do
      if #jobs == tonumber(most) then return jobs end
      jobs[#jobs + 1] = claim_from(host_row, lease)
    end
  until cursor == '0'
  return jobs
end

function operations.rest(host, milliseconds)
  local ready = milliseconds == '0' and now() or now() + 1 + milliseconds
  call('CPUT', 'host ' .. host, 'host:ready', ready, 'DEL', 'host:lease', 'IF', 'ROW', 'EXISTS')
end

function operations.put_back(job, url, zone, redirects, tries)
  call('CPUT', job, 'job:url', url, 'job:zone', zone, 'job:redirects', redirects, 'job:tries', tries,
    'DEL', 'job:lease', 'IF', 'ROW', 'EXISTS')
end

function operations.finish(job)
  if not exists(job) then return end
  call('CDEL', job, 'ALL')
  enqueue(3)
end

return operations[ARGV[1]](unpack(ARGV, 2, math.min(#ARGV, 6)))

-- Records one fetch of a page: its own row, and its anchors on the rows that it links to or used to.
-- KEYS: the table.
-- ARGV: the row, its anchor column, the time, a mode, the HTML (empty for none), a count, that many pairs of a meta
-- column and its value (empty to remove it), then a key, a URL and a text for each link.
-- The mode is 'replace', 'amend' to leave the links alone, or 'partial' for a capture that was cut short.
-- In a cluster the other rows are out of reach. There it returns the keys of the links that have gone, and leaves
-- the anchors, those links and the validators to Webtable::store_anchors().
-- luacheck: read globals in_cluster
local webtable = KEYS[1]
local row, anchor, time, mode, html = unpack(ARGV, 1, 5)
local first_meta = 7
local first_link = first_meta + 2 * tonumber(ARGV[6])

-- An archive may hold a fetch from before the latest one. That belongs in the history, and changes nothing else.
local fetched = redis.call('CVAL', webtable, row, 'meta:fetched')
local is_latest = tonumber(time) >= (tonumber(fetched or '') or 0)

-- A partial capture only stands in for a whole one, whichever of the two is newer and whichever comes first.
local partial = redis.call('CVAL', webtable, row, 'meta:partial')
if mode == 'partial' then
  local has_whole = not partial and redis.call('CVAL', webtable, row, 'meta:charset')
  if has_whole or not is_latest then return 0 end
end
if partial and html ~= '' then
  redis.call('CDEL', webtable, row, 'contents:html', 'TS', partial)
  is_latest = true
end

local function add_version()
  local before = redis.call('CVAL', webtable, row, 'contents:html', 'AT', time)
  local after = redis.call('CGET', webtable, row, 'contents:html', 'SINCE', time, 'OLDEST', 'VERSIONS', '1')[1]
  if html == before or (after and html == after[3]) then return end
  redis.call('CPUT', webtable, row, 'contents:html', html, 'TS', time)
  -- The latest fetch added no version, since it found the page unchanged. Now it is a change.
  if before and not after and not is_latest then
    redis.call('CPUT', webtable, row, 'contents:html', before, 'TS', fetched)
  end
end
if html ~= '' then add_version() end
if not is_latest then return 0 end

local put = {'CPUT', webtable, row}
local function add(...)
  for _, word in ipairs({...}) do put[#put + 1] = word end
end
local function is_set(i)
  return ARGV[i + 1] ~= '' and not (in_cluster and (ARGV[i] == 'meta:etag' or ARGV[i] == 'meta:modified'))
end
for i = first_meta, first_link - 1, 2 do
  if is_set(i) then add(ARGV[i], ARGV[i + 1]) end
end
for i = first_meta, first_link - 1, 2 do
  if not is_set(i) then add('DEL', ARGV[i]) end
end
redis.call(unpack(put))
if mode == 'amend' then return 1 end

local gone = {}
for _, cell in ipairs(redis.call('CGET', webtable, row, 'FAMILY', 'link')) do
  gone[cell[1]:sub(#'link:' + 1)] = true
end
-- Each write may copy the row, so the links go in batches, which must stay below the 8,000 values that unpack gives.
local links = {}
for i = first_link, #ARGV, 3 do
  local target = ARGV[i]
  gone[target] = nil
  if not in_cluster then redis.call('CPUT', webtable, target, anchor, ARGV[i + 2]) end
  links[#links + 1] = 'link:' .. target
  links[#links + 1] = ARGV[i + 1]
  if #links == 2000 or i + 3 > #ARGV then
    redis.call('CPUT', webtable, row, unpack(links))
    links = {}
  end
end
if in_cluster then
  local targets = {}
  for target in pairs(gone) do targets[#targets + 1] = target end
  return targets
end
for target in pairs(gone) do
  redis.call('CDEL', webtable, row, 'link:' .. target)
  if target ~= '' then redis.call('CDEL', webtable, target, anchor) end
end
return 1

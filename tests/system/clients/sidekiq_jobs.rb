# Jobs for Sidekiq, which finds its server in REDIS_URL. The first is queued as it starts, and queues the second.
require 'sidekiq'

class Count
  include Sidekiq::Worker

  def perform(number)
    Sidekiq.redis { |redis| redis.rpush('counted', number) }
    Count.perform_async(number + 1) if number == 1
  end
end

Sidekiq.configure_server { |config| config.on(:startup) { Count.perform_async(1) } }

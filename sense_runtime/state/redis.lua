-- The operations of `RedisState`, each atomic. ARGV is the newest format, the operation's name, then its arguments.
local format, sessions, log, items, vectors, own = unpack(KEYS)
local operations = {}

-- `own` holds one session, and expires. `sessions` has the time of each one's last use.
function operations.session(idle)
  local used = redis.call('ZSCORE', sessions, own)
  return used and tonumber(used) > tonumber(idle) and redis.call('GET', own) or ''
end

-- Returns -1 if the session is no longer `before`. Here and below, a count above 0 is one that the limit refuses.
function operations.save_session(idle, now, seconds, limit, before, after)
  if operations.session(idle) ~= before then return -1 end
  local count = redis.call('ZCOUNT', sessions, '(' .. idle, '+inf') + 1
  if before == '' and count > tonumber(limit) then return count end
  redis.call('SET', format, ARGV[1], 'NX')
  redis.call('SET', own, after, 'EX', seconds)
  redis.call('ZREMRANGEBYSCORE', sessions, '-inf', idle)
  redis.call('ZADD', sessions, now, own)
  redis.call('EXPIRE', sessions, seconds)
  return 0
end

function operations.sessions(idle)
  return redis.call('ZREVRANGEBYSCORE', sessions, '+inf', '(' .. idle)
end

-- `own` holds the recorded questions, by the time when each was asked. It expires with the latest of them.
function operations.record_question(expiry, seconds, limit, asked, body)
  redis.call('ZADD', own, asked, body)
  redis.call('ZREMRANGEBYSCORE', own, '-inf', expiry)
  redis.call('ZREMRANGEBYRANK', own, 0, -1 - tonumber(limit))
  return redis.call('EXPIRE', own, seconds)
end

function operations.questions(expiry)
  return redis.call('ZREVRANGEBYSCORE', own, '+inf', '(' .. expiry)
end

-- `own` holds one caller's bookmarks, by name.
function operations.bookmarks()
  return redis.call('HVALS', own)
end

function operations.save_bookmark(limit, name, body)
  local count = redis.call('HLEN', own) + 1
  if count > tonumber(limit) and redis.call('HEXISTS', own, name) == 0 then return count end
  redis.call('SET', format, ARGV[1], 'NX')
  redis.call('HSET', own, name, body)
  return 0
end

-- `log` has the number of each id's latest entry. Numbers follow the clock, so that a server which has read the log
-- still sees new entries after Redis is emptied or restored from a backup.
local function append(id)
  local time, last = redis.call('TIME'), redis.call('ZRANGE', log, -1, -1, 'WITHSCORES')[2] or 0
  redis.call('ZADD', log, string.format('%.0f', math.max(last + 1, time[1] * 1e6 + time[2])), id)
end

-- The limit, then an id, a body and vectors for each item. Lua cannot unpack thousands of arguments.
function operations.ingest(limit)
  local before, added = redis.call('HLEN', items), 0
  for at = 4, #ARGV, 3 do added = added + 1 - redis.call('HEXISTS', items, ARGV[at]) end
  if added > 0 and before + added > tonumber(limit) then return before + added end
  redis.call('SET', format, ARGV[1], 'NX')
  for at = 4, #ARGV, 3 do
    redis.call('HSET', items, ARGV[at], ARGV[at + 1])
    redis.call('HSET', vectors, ARGV[at], ARGV[at + 2])
    append(ARGV[at])
  end
  return 0
end

-- How many ids there are, the ids, then the names of bookmarks.
function operations.forget(count)
  local ids, names = {}, {}
  for at = 4, #ARGV do
    if at < 4 + tonumber(count) then
      if redis.call('HDEL', items, ARGV[at]) == 1 then
        redis.call('HDEL', vectors, ARGV[at])
        append(ARGV[at])
        ids[#ids + 1] = ARGV[at]
      end
    elseif redis.call('HDEL', own, ARGV[at]) == 1 then
      names[#names + 1] = ARGV[at]
    end
  end
  return {ids, names}
end

-- `own` holds the indexed segments, by name.
function operations.segment(name)
  return redis.call('HGET', own, name) or ''
end

function operations.save_segment(name, data)
  return redis.call('HSET', own, name, data)
end

function operations.drop_segments_except()
  local kept = {}
  for at = 3, #ARGV do kept[ARGV[at]] = true end
  for _, name in ipairs(redis.call('HKEYS', own)) do
    if not kept[name] then redis.call('HDEL', own, name) end
  end
  return 0
end

function operations.entries_after(number, limit)
  local found, entries = redis.call('ZRANGEBYSCORE', log, '(' .. number, '+inf', 'WITHSCORES', 'LIMIT', 0, limit), {}
  for at = 1, #found, 2 do
    local id = found[at]
    entries[#entries + 1] = {found[at + 1], id, redis.call('HGET', items, id) or '', redis.call('HGET', vectors, id) or ''}
  end
  return entries
end

-- Stores nothing, since `own` does not exist, but is refused whenever a write would be: by a replica, or for lack of room.
function operations.check()
  redis.call('SET', own, '', 'XX')
  return 0
end

local found = tonumber(redis.call('GET', format) or 0)
if found > tonumber(ARGV[1]) then
  return redis.error_reply('it has format ' .. found .. ', and this Sense reads up to ' .. ARGV[1] .. '. Upgrade Sense')
end
return operations[ARGV[2]](unpack(ARGV, 3, 8))

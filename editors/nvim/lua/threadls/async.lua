--- Straight-line code over callbacks. A function marked @async must be called inside `run`.
local M = {}

--- @param thread thread
local function resume(thread, ...)
  local ok, err = coroutine.resume(thread, ...)
  if not ok and type(err) ~= 'table' then
    vim.notify(debug.traceback(thread, err), vim.log.levels.ERROR)
  elseif not ok and err.message then
    require('threadls.ui').error(err.message)
  end
end

--- @param fn async fun(...)
function M.run(fn, ...)
  resume(coroutine.create(fn), ...)
end

--- Returns what `start` passes to its callback.
--- @async
--- @param start fun(callback: fun(...))
--- @return any ...
function M.await(start)
  local thread = assert(coroutine.running())
  start(vim.schedule_wrap(function(...)
    resume(thread, ...)
  end))
  return coroutine.yield()
end

--- @async
--- @param ms integer
function M.sleep(ms)
  M.await(function(callback)
    vim.defer_fn(callback, ms)
  end)
end

--- Ends the whole run, with a line for the user or, without one, silently.
--- @param message? string
function M.abort(message)
  error({ message = message })
end

return M

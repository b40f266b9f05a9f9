--- The public interface. Every other module is private, and is loaded on first use.
local M = {}

--- Changes options from their defaults. Calling it is optional.
--- @param options? threadls.Options
function M.setup(options)
  require('threadls.config').set(options or {})
end

--- Does what `:Threadls {action}` does.
--- @param action string
--- @param request? threadls.Request
function M.run(action, request)
  require('threadls.command').dispatch(action, request or {})
end

--- Returns the facts behind `status()`, or nil while no session is open.
--- @return threadls.Info?
function M.info()
  return package.loaded['threadls.chats'] and require('threadls.status').info()
end

--- Returns text for a status line, such as "claude · waiting · 24k/200k · 1 to answer". It has no "%".
--- @return string
function M.status()
  local info = M.info()
  return info and require('threadls.status').format(info) or ''
end

return M

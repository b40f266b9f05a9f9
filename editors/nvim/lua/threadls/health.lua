--- :checkhealth threadls
local client = require('threadls.client')
local config = require('threadls.config')
local health = vim.health

local M = {}

local PATIENCE_MS = 30000

--- @param agent table An AgentInfo.
--- @return boolean usable
local function check_agent(agent)
  local name = vim.trim(agent.title .. ' ' .. (agent.version or ''))
  if not agent.available then
    health.info(('%s: %s'):format(name, agent.error))
  elseif agent.loggedIn then
    health.ok(('%s, paid by %s'):format(name, agent.login or 'its own login'))
  else
    health.warn(name .. ' is not logged in')
  end
  for _, warning in ipairs(agent.warnings) do
    health.warn(warning)
  end
  return agent.available
end

function M.check()
  health.start('Plugin')
  for _, problem in ipairs(config.problems) do
    health.warn(problem, ':help threadls-options')
  end
  local missing = client.missing()
  if missing then
    return health.error(missing)
  end
  health.ok('The server is ' .. vim.fn.exepath(config.options.cmd[1]))

  health.start('Server')
  local result, err
  --- @async
  require('threadls.async').run(function()
    require('threadls.service').start()
    result, err = client.try('capabilities', { cwd = vim.fn.getcwd() })
  end)
  vim.wait(PATIENCE_MS, function()
    return (result or err) ~= nil
  end)
  local running = client.get()
  if not result or not running then
    local advice = 'Run `threadls doctor`, and read ' .. vim.lsp.log.get_filename()
    return health.error(err and err.message or 'It does not answer', advice)
  end
  health.ok('threadls ' .. vim.tbl_get(running, 'server_info', 'version') .. ' answers')

  health.start('Agents')
  if not vim.list_contains(vim.tbl_map(check_agent, result.agents), true) then
    health.error('No agent is installed', 'Install Codex or Claude Code, and log in to it')
  end
  if result.trust.untrusted[1] then
    health.info('Not trusted, and so not loaded: ' .. table.concat(result.trust.untrusted, ', '))
  end
end

return M

--- Begins a session from a preset, or as the run of a workflow.
local chats = require('threadls.chats')
local client = require('threadls.client')
local inventory = require('threadls.inventory')
local ui = require('threadls.ui')

local M = {}

--- The session starts at once, since only the server knows the agent and mode that a preset comes to.
--- @async
--- @param request threadls.Request
function M.preset(request)
  local args = { cwd = vim.fn.getcwd(), preset = request.text or inventory.pick('preset') }
  chats.show(chats.get(client.call('start', args).session.id), 'insert')
end

--- @async
--- @param request threadls.Request
function M.workflow(request)
  local name, input = (request.text or ''):match('^(%S+)%s*(.*)')
  name = name or inventory.pick('workflow')
  if (input or '') == '' then
    input = ui.input('Its input, if it takes one: ', { optional = true })
  end
  local args = { cwd = vim.fn.getcwd(), workflow = name, input = input, worktree = request.bang or nil }
  chats.show(chats.get(client.call('runWorkflow', args).session.id), 'chat')
end

return M

-- Follows the workspace's running turn in a Neovim with no plugin: nvim --clean -l follow.lua THREADLS
-- It prints the live text of the answers, until the turn ends.
local ended = false
local id = vim.lsp.start({
  name = 'threadls',
  cmd = { arg[1], 'serve' },
  root_dir = vim.fn.getcwd(),
  capabilities = { experimental = { threadls = { version = 1 } } },
  handlers = {
    ['threadls/event'] = function(_, event)
      ended = ended or event.type == 'turn.completed'
    end,
    ['threadls/delta'] = function(_, delta)
      if delta.kind == 'message' then
        io.stdout:write(delta.text)
      end
    end,
    ['threadls/sessionChanged'] = function() end,
  },
})
local client = assert(vim.lsp.get_client_by_id(assert(id)))
assert(vim.wait(60000, function()
  return client.initialized == true
end))

local reply = assert(client:request_sync('workspace/executeCommand', { command = 'threadls.subscribe' }, 60000))
assert(not reply.err, vim.inspect(reply.err))
io.stdout:write('following\n')
assert(vim.wait(300000, function()
  return ended
end))
client:stop()

-- A session in a Neovim with no plugin: nvim --clean -l stock.lua THREADLS
-- It approves whatever is asked, exports the transcript, and prints what it saw as JSON.
local seen = { events = {}, approved = {}, text = '' }
local client

local function execute(name, args)
  local params = { command = 'threadls.' .. name, arguments = { args } }
  local reply = assert(client:request_sync('workspace/executeCommand', params, 60000))
  assert(not reply.err, vim.inspect(reply.err))
  return reply.result
end

local waiting, ended = {}, false
local id = vim.lsp.start({
  name = 'threadls',
  cmd = { arg[1], 'serve' },
  root_dir = vim.fn.getcwd(),
  capabilities = { experimental = { threadls = { version = 1 } } },
  handlers = {
    ['threadls/event'] = function(_, event)
      table.insert(seen.events, event.type)
      if event.type == 'approval.requested' then
        table.insert(waiting, event.data)
      end
      ended = ended or event.type == 'turn.completed'
    end,
    ['threadls/delta'] = function(_, delta)
      if delta.kind == 'message' then
        seen.text = seen.text .. delta.text
      end
    end,
    ['threadls/sessionChanged'] = function() end,
  },
})
client = assert(vim.lsp.get_client_by_id(id))
assert(vim.wait(60000, function()
  return client.initialized
end))

execute('start', { prompt = 'Tend the garden' })
while not ended do
  assert(vim.wait(60000, function()
    return ended or #waiting > 0
  end))
  local approval = table.remove(waiting, 1)
  if approval then
    table.insert(seen.approved, approval.title)
    execute('approve', { approvalId = approval.approvalId, decision = 'allow' })
  end
end
seen.status = execute('get', {}).session.status
execute('export', { format = 'markdown', path = 'transcript.md' })
io.stdout:write(vim.json.encode(seen))

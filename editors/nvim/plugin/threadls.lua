if vim.g.loaded_threadls then
  return
end
vim.g.loaded_threadls = true

local api = vim.api

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('threadls needs Neovim 0.11 or later', vim.log.levels.ERROR)
  return
end

api.nvim_create_user_command('Threadls', function(command)
  require('threadls.command').run(command)
end, {
  nargs = '*',
  range = true,
  bang = true,
  desc = 'Work with a coding agent',
  complete = function(lead, line, column)
    return require('threadls.command').complete(lead, line:sub(1, column))
  end,
})

local actions = [[
  agent approve ask buffer close compact delete deny diagnostics effort export fork interrupt jump locations
  menu mode model new open quickfix rename resume search selection sessions steer stop toggle withdraw
  changes checkpoint diff keep next preview previous revert rewind undo worktree
  keep-file keep-all revert-file revert-all worktree-new worktree-fork worktree-apply worktree-discard
]]
for name in actions:gmatch('%S+') do
  local plug, command = '<Plug>(threadls-' .. name .. ')', 'Threadls ' .. name:gsub('-', ' ')
  api.nvim_set_keymap('n', plug, '<Cmd>' .. command .. '<CR>', { noremap = true })
  api.nvim_set_keymap('x', plug, ':' .. command .. '<CR>', { noremap = true, silent = true })
end

-- Scheduled, so that a session manager has laid out its windows first.
local restore = vim.schedule_wrap(function()
  local state = require('threadls.state').read()
  if state.open or state.busy then
    require('threadls.restore').after_start(state)
  end
end)

local group = api.nvim_create_augroup('threadls', {})
if vim.v.vim_did_enter == 1 then
  restore()
else
  api.nvim_create_autocmd('VimEnter', { group = group, callback = restore })
end
api.nvim_create_autocmd('SessionLoadPost', {
  group = group,
  callback = vim.schedule_wrap(function()
    require('threadls.restore').after_session()
  end),
})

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

-- The first <Plug> mapping to be used makes them all, and is then looked up again.
local stand_in = "<Cmd>lua require('threadls.plugs').define()<CR><Plug>(threadls-"
api.nvim_set_keymap('n', '<Plug>(threadls-', stand_in, {})
api.nvim_set_keymap('x', '<Plug>(threadls-', stand_in, {})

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

--- The <Plug> mappings. Making them would take most of the plugin's start-up time, so until one is
--- used, a mapping of their common prefix stands in for them all.
local api = vim.api

local M = {}

local PREFIX = '<Plug>(threadls-'

local with_word = {
  'keep file',
  'keep all',
  'revert file',
  'revert all',
  'worktree new',
  'worktree fork',
  'worktree apply',
  'worktree branch',
  'worktree discard',
  'comments send',
  'comments withdraw',
}

--- Replaces the stand-in.
function M.define()
  api.nvim_del_keymap('n', PREFIX)
  api.nvim_del_keymap('x', PREFIX)
  for _, words in ipairs(vim.list_extend(vim.tbl_keys(require('threadls.actions')), with_word)) do
    local plug = PREFIX .. words:gsub(' ', '-') .. ')'
    api.nvim_set_keymap('n', plug, '<Cmd>Threadls ' .. words .. '<CR>', { noremap = true })
    api.nvim_set_keymap('x', plug, ':Threadls ' .. words .. '<CR>', { noremap = true, silent = true })
  end
end

return M

--- Brings a chat back after a restart of Neovim.
local api = vim.api
local async = require('threadls.async')
local config = require('threadls.config')

local M = {}

--- Reports whether Neovim was started by another program, or for a quick job.
--- @return boolean
local function is_errand()
  local filetype = vim.bo.filetype
  return #api.nvim_list_uis() == 0
    or vim.env.NVIM ~= nil
    or vim.wo.diff
    or filetype == 'man'
    or filetype:find('^git') ~= nil
end

local function start()
  require('threadls.service').start()
  return require('threadls.chats')
end

--- @param state threadls.State
function M.after_start(state)
  if not config.options.restore or is_errand() or package.loaded['threadls.chats'] then
    return
  end
  --- @async
  async.run(function()
    local chats = start()
    if state.open then
      chats.open()
    elseif chats.get(state.session):load() then
      chats.close(chats.get(state.session))
    end
  end)
end

--- Puts a panel in place of the empty windows that :mksession has kept of one.
function M.after_session()
  local stale = vim.tbl_filter(function(buf)
    return vim.startswith(api.nvim_buf_get_name(buf), 'threadls://') and not vim.b[buf].threadls
  end, api.nvim_list_bufs())
  for _, buf in ipairs(stale) do
    api.nvim_buf_delete(buf, { force = true })
  end
  if stale[1] and config.options.restore then
    --- @async
    async.run(function()
      start().open()
    end)
  end
end

return M

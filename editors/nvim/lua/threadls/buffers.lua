--- Keeps the server and the user's file buffers in step.
local api = vim.api
local client = require('threadls.client')

local M = {}

--- The most that a prompt can attach.
local LARGEST = 20 * 1024 * 1024

--- @param buf integer
--- @return boolean
function M.is_file(buf)
  local name = api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == '' and name ~= '' and not name:find('^%a[%w+.-]*://')
end

--- @param buf integer
local function attach(buf)
  local running = client.get()
  if
    running
    and api.nvim_buf_is_loaded(buf)
    and M.is_file(buf)
    and api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) <= LARGEST
  then
    vim.lsp.buf_attach_client(buf, running.id)
  end
end

--- Reads files again that have changed, unless their buffers have too.
--- @param paths string[]
function M.reload(paths)
  local changed = {}
  for _, path in ipairs(paths) do
    changed[vim.uv.fs_realpath(path) or path] = true
  end
  for _, buf in ipairs(api.nvim_list_bufs()) do
    local unmodified = api.nvim_buf_is_loaded(buf) and M.is_file(buf) and not vim.bo[buf].modified
    if unmodified and changed[vim.uv.fs_realpath(api.nvim_buf_get_name(buf))] then
      vim.cmd.checktime({ args = { tostring(buf) }, mods = { silent = true } })
    end
  end
end

--- From now on, the server is told of every file buffer while it runs.
function M.watch()
  client.on('connected', function()
    vim.iter(api.nvim_list_bufs()):each(attach)
  end)
  client.on('filesChanged', function(params)
    M.reload(params.paths)
  end)
  api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost' }, {
    group = api.nvim_create_augroup('threadls.buffers', {}),
    -- Scheduled, so that the file's type is known and the language's own server comes first.
    callback = vim.schedule_wrap(function(event)
      attach(event.buf)
    end),
  })
end

return M

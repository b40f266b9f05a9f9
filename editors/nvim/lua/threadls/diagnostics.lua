--- Reports the language servers' errors, for the gate `diagnostics`.
local api = vim.api
local async = require('threadls.async')
local buffers = require('threadls.buffers')
local chats = require('threadls.chats')
local client = require('threadls.client')
local findings = require('threadls.findings')

local M = {}

local DEBOUNCE_MS = 100

--- Loading more at once would stall the editor. The gate calls the rest unknown.
local MOST_FILES, LARGEST = 100, 2 * 1024 * 1024

local due = {} --- @type table<integer, true>
local awaited = {} --- @type table<integer, true> Buffers that were loaded for a check.
local timer = assert(vim.uv.new_timer())

--- @param buf integer
--- @return string? # As docs/protocol.md defines it. Binary text has none.
local function digest(buf)
  local content = table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), '\n') .. (vim.bo[buf].eol and '\n' or '')
  content = content:gsub('\r\n', '\n'):gsub('\n$', '')
  return not content:find('%z') and vim.fn.sha256(content) or nil
end

--- @param files table[]
local function send(files)
  if client.get() then
    async.run(client.try, 'diagnostics', { files = files })
  end
end

local function flush()
  local files = {}
  for buf in pairs(due) do
    local errors = api.nvim_buf_is_loaded(buf) and buffers.is_file(buf) and findings.errors(buf)
    local sum = errors and digest(buf)
    files[#files + 1] = sum and { path = api.nvim_buf_get_name(buf), digest = sum, errors = errors } or nil
  end
  due = {}
  if files[1] then
    send(files)
  end
end

--- @param buf integer
local function report(buf)
  due[buf] = true
  if not timer:is_active() then
    timer:start(DEBOUNCE_MS, 0, vim.schedule_wrap(flush))
  end
end

--- Every editor is asked, but loading a file may start language servers, so other projects are left alone.
--- @param path string
--- @return boolean
local function is_ours(path)
  local function holds(folder)
    return vim.fs.relpath(folder, path) ~= nil
  end
  return holds(vim.fn.getcwd()) or vim.iter(chats.all):any(function(chat)
    return holds(chat:cwd())
  end)
end

--- @param paths string[]
local function check(paths)
  paths = vim.tbl_filter(is_ours, paths)
  buffers.reload(paths)
  local room = MOST_FILES
  for _, path in ipairs(paths) do
    local stat = vim.uv.fs_stat(path)
    if vim.fn.bufloaded(path) == 0 and room > 0 and stat and stat.type == 'file' and stat.size <= LARGEST then
      local buf = vim.fn.bufadd(path)
      awaited[buf], room = true, room - 1
      pcall(vim.fn.bufload, buf) -- A swap file or a failing autocommand must not keep the others from loading.
    elseif vim.fn.bufloaded(path) == 1 then
      findings.pull(vim.fn.bufadd(path))
      report(vim.fn.bufadd(path))
    end
  end
end

--- From now on, the server knows what the language servers find.
function M.watch()
  findings.watch(report)
  client.on('connected', function()
    send({})
    vim.iter(api.nvim_list_bufs()):each(report)
  end)
  -- The daemon may have restarted behind the server, and would not know that this editor reports.
  require('threadls.sessions').watch(function(session, before)
    if session.turnId and session.turnId ~= (before or {}).turnId then
      send({})
    end
  end)
  client.on('checkFiles', function(params)
    check(params.paths)
  end)
  api.nvim_create_autocmd('LspAttach', {
    group = api.nvim_create_augroup('threadls.diagnostics', {}),
    callback = vim.schedule_wrap(function(event)
      if awaited[event.buf] and api.nvim_buf_is_loaded(event.buf) then
        findings.pull(event.buf)
      end
    end),
  })
end

return M

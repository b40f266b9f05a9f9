--- The errors that language servers have found in the present text of each buffer.
---
--- vim.diagnostic keeps errors while the text changes, and does not say who cleared them. So this listens to each
--- client's handlers, which still do all that they did.
local api = vim.api
local versions = vim.lsp.util.buf_versions

--- What one server knows of one buffer.
--- @class threadls.Findings
--- @field sent? integer The version that it was last sent.
--- @field closed? boolean It may yet answer a didClose by clearing the errors.
--- @field results table<string, { version: integer, items: lsp.Diagnostic[] }> Pushed, and pulled from each provider.

local M = {}

local PUSH, PULL = 'textDocument/publishDiagnostics', 'textDocument/diagnostic'

local known = {} --- @type table<integer, table<integer, threadls.Findings>> By buffer and client.
local tapped = setmetatable({}, { __mode = 'k' }) --- @type table<vim.lsp.Client, true>
local on_found --- @type fun(buf: integer)

--- @param uri string
--- @param client_id integer
--- @return threadls.Findings?
--- @return integer buf
local function lookup(uri, client_id)
  local name = vim.uri_to_fname(uri)
  local buf = vim.fn.bufloaded(name) == 1 and vim.fn.bufadd(name) or -1
  return known[buf] and known[buf][client_id], buf
end

--- @param params lsp.PublishDiagnosticsParams
--- @param context lsp.HandlerContext
local function pushed(_, params, context)
  local findings, buf = lookup(params.uri, context.client_id)
  if not findings then
    return
  end
  local version = tonumber(params.version)
  local clearing = findings.closed and not version and not params.diagnostics[1]
  findings.closed = findings.closed and not clearing and (version or findings.sent) ~= versions[buf]
  if not clearing and (version or findings.sent) == versions[buf] then
    findings.results[PUSH] = { version = versions[buf], items = params.diagnostics }
    on_found(buf)
  end
end

--- @param result? { items?: lsp.Diagnostic[] } Without items, they are as before.
--- @param context lsp.HandlerContext
local function pulled(_, result, context)
  local findings, buf = lookup(context.params.textDocument.uri, context.client_id)
  if findings and result then
    local provider = context.params.identifier or PULL
    local items = result.items or (findings.results[provider] or {}).items
    findings.results[provider] = items and { version = context.version, items = items }
    on_found(buf)
  end
end

--- @param client vim.lsp.Client
--- @param buf integer
local function listen(client, buf)
  if client.name == 'threadls' then
    return
  end
  known[buf] = known[buf] or {}
  known[buf][client.id] = { sent = versions[buf], results = {} }
  if tapped[client] then
    return
  end
  local own = client.handlers
  tapped[client], client.handlers = true, vim.tbl_extend('force', own, {}) -- Clients may share the table.
  for method, note in pairs({ [PUSH] = pushed, [PULL] = pulled }) do
    client.handlers[method] = function(...)
      note(...)
      return (own[method] or vim.lsp.handlers[method])(...)
    end
  end
end

--- Asks the servers that tell only when asked, which Neovim may not do for a hidden buffer.
--- @param buf integer
function M.pull(buf)
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buf })) do
    local provider = client.server_capabilities.diagnosticProvider
    if provider then
      local identifier = type(provider) == 'table' and provider.identifier or nil
      client:request(PULL, { textDocument = { uri = vim.uri_from_bufnr(buf) }, identifier = identifier }, pulled, buf)
    end
  end
end

--- Returns nil if no server has checked the present text, or if it seems clean while a server has yet to check it.
--- @param buf integer
--- @return { line: integer, message: string }[]?
function M.errors(buf)
  local errors, fresh, stale = {}, false, false
  for _, findings in pairs(known[buf] or {}) do
    for _, result in pairs(findings.results) do
      local current = result.version == versions[buf]
      fresh, stale = fresh or current, stale or not current
      for _, item in ipairs(current and result.items or {}) do
        if (tonumber(item.severity) or 1) == vim.lsp.protocol.DiagnosticSeverity.Error then
          table.insert(errors, { line = item.range.start.line + 1, message = item.message })
        end
      end
    end
  end
  return (errors[1] or fresh and not stale) and errors or nil
end

--- @param callback fun(buf: integer) Called when a server has checked a buffer.
function M.watch(callback)
  on_found = callback
  for _, client in ipairs(vim.lsp.get_clients()) do
    for buf in pairs(client.attached_buffers) do
      listen(client, buf)
    end
  end
  local group = api.nvim_create_augroup('threadls.findings', {})
  local function on(event, handle)
    api.nvim_create_autocmd(event, { group = group, callback = handle })
  end
  on('LspAttach', function(event)
    listen(assert(vim.lsp.get_client_by_id(event.data.client_id)), event.buf)
  end)
  on('LspDetach', function(event)
    (known[event.buf] or {})[event.data.client_id] = nil
  end)
  on('BufWipeout', function(event)
    known[event.buf] = nil
  end)
  on('BufReadPre', function(event)
    if next(known[event.buf] or {}) then -- Neovim would open the new text under the version of the old.
      versions[event.buf] = versions[event.buf] + 1
    end
  end)
  on('LspNotify', function(event)
    local method, document = event.data.method, vim.tbl_get(event.data, 'params', 'textDocument')
    local findings = document and document.uri and lookup(document.uri, event.data.client_id)
    if findings and method == 'textDocument/didClose' then
      findings.sent, findings.closed = nil, true
    elseif findings and (method == 'textDocument/didOpen' or method == 'textDocument/didChange') then
      findings.sent = document.version
    end
  end)
end

return M

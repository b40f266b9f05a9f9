--- Enables and disables extensions.
local async = require('threadls.async')
local chats = require('threadls.chats')
local client = require('threadls.client')
local inventory = require('threadls.inventory')
local line = require('threadls.draw.line')
local panel = require('threadls.panel')
local text = require('threadls.text')
local ui = require('threadls.ui')

local M = {}

--- @async
--- @param prompt string
--- @param cwd string
--- @param name? string
--- @param fits fun(extension: threadls.Extension): boolean
--- @return threadls.Extension
local function choose(prompt, cwd, name, fits)
  local found = vim.tbl_filter(function(extension)
    return (not name or extension.name == name) and fits(extension)
  end, inventory.fetch(cwd).extensions)
  if not found[1] then
    local which = name and (' "%s"'):format(name) or ''
    async.abort(('there is no extension%s to %s; see :Threadls inventory'):format(which, prompt:lower()))
  end
  return name and not found[2] and found[1]
    or ui.select(prompt, found, function(extension)
      return text.fit(text.facts(extension.name, extension.description))
    end)
end

--- Nothing that it brings is shortened, since the digest vouches that the user has seen it.
--- @async
--- @param request threadls.Request
function M.enable(request)
  local chat = chats.open()
  local cwd = chat:cwd()
  local extension = choose('Enable', cwd, request.text, function(each)
    return each.status ~= 'loaded'
  end)
  if extension.digest == '' then
    async.abort(extension.reason)
  end
  local body = line.split(extension.description)
  local path = text.fit(vim.fn.fnamemodify(extension.file, ':~:.'))
  table.insert(body, line.new({ { path, 'ThreadlsDim' } }, { location = { path = extension.file } }))
  for _, brought in ipairs(extension.brings) do
    vim.list_extend(body, line.split('• ' .. brought, 'ThreadlsCode'))
  end
  vim.list_extend(body, line.split('Its programs run as you, with no sandbox.', 'ThreadlsWarning'))
  panel.confirm(chat, ('Enable the extension %s?'):format(text.fit(extension.name)), body, 'enable')
  local args = { cwd = cwd, name = extension.name, digest = extension.digest }
  inventory.report('enabled ' .. extension.name, client.call('enableExtension', args))
end

--- @async
--- @param request threadls.Request
function M.disable(request)
  local cwd = inventory.folder()
  local name = choose('Disable', cwd, request.text, function(each)
    return each.enabled
  end).name
  inventory.report('disabled ' .. name, client.call('disableExtension', { cwd = cwd, name = name }))
end

return M

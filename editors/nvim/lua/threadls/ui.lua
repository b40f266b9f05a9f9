--- Messages and questions, through whatever the user has put behind vim.notify and vim.ui.
local async = require('threadls.async')
local text = require('threadls.text')

local M = {}

local PREFIX = 'threadls: '

--- @param level integer
--- @return fun(message: string)
local function notifier(level)
  return function(message)
    vim.notify(PREFIX .. message:gsub('%s*\n%s*', ' '):gsub('%c', ' '), level)
  end
end

M.info = notifier(vim.log.levels.INFO)
M.warn = notifier(vim.log.levels.WARN)
M.error = notifier(vim.log.levels.ERROR)

--- Shortens a message so that, with its ending, it causes no hit-enter prompt.
--- @param message string
--- @param ending? string
--- @return string
function M.fit(message, ending)
  return text.fit(message, vim.v.echospace - #PREFIX - #(ending or '')) .. (ending or '')
end

--- Returns the user's choice. Cancelling ends the run.
--- @async
--- @generic T
--- @param prompt string
--- @param items T[]
--- @param format? fun(item: T): string
--- @return T
function M.select(prompt, items, format)
  local choice = async.await(function(callback)
    vim.ui.select(items, { prompt = prompt, format_item = format, kind = 'threadls' }, callback)
  end)
  return choice or async.abort()
end

--- Returns what the user types. Cancelling ends the run, and so does typing nothing unless that is `optional`.
--- @async
--- @param prompt string
--- @param options? { default?: string, completion?: string, optional?: boolean }
--- @return string
function M.input(prompt, options)
  options = options or {}
  local typed = async.await(function(callback)
    vim.ui.input({ prompt = prompt, default = options.default, completion = options.completion }, callback)
  end)
  if not typed or typed == '' and not options.optional then
    async.abort()
  end
  return typed
end

--- Fires the User autocommand Threadls{name}.
--- @param name string
--- @param data table
function M.emit(name, data)
  vim.api.nvim_exec_autocmds('User', { pattern = 'Threadls' .. name, data = data, modeline = false })
end

return M

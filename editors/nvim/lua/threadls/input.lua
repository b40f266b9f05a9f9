--- The buffer in which a prompt is written.
local api = vim.api
local frame = require('threadls.draw.frame')
local line = require('threadls.draw.line')

--- @class threadls.Input
--- @field buf integer
local Input = {}
Input.__index = Input

local namespace = api.nvim_create_namespace('threadls.input')

--- @param buf integer
--- @return threadls.Input
function Input.new(buf)
  local hints = frame.hints({ { 'send_insert', 'send' }, { 'menu', 'actions' }, { 'help', 'help' } })
  vim.b[buf].threadls_hints = line.new(hints).text
  return setmetatable({ buf = buf }, Input)
end

--- @return string
function Input:text()
  return table.concat(api.nvim_buf_get_lines(self.buf, 0, -1, true), '\n')
end

--- @return boolean
function Input:is_empty()
  return api.nvim_buf_line_count(self.buf) == 1 and self:text() == ''
end

--- @param content string
function Input:set(content)
  local lines = vim.split(content, '\r?\n')
  api.nvim_buf_set_lines(self.buf, 0, -1, true, lines)
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    api.nvim_win_set_cursor(win, { #lines, #lines[#lines] })
  end
end

--- Puts a prompt back, above what has been typed.
--- @param content string
function Input:prepend(content)
  self:set(content .. (self:is_empty() and '' or '\n' .. self:text()))
end

--- Adds text after what has been typed.
--- @param more string
function Input:append(more)
  local typed = self:text()
  local separator = more:find('\n') and (typed:find('[^\n]$') and '\n') or typed:find('%S$') and ' ' or ''
  self:set(typed .. separator .. more)
end

--- Shows a placeholder while nothing is typed, and the mentions once something is.
function Input:decorate()
  api.nvim_buf_clear_namespace(self.buf, namespace, 0, -1)
  local mark = { sign_text = '❯', sign_hl_group = 'ThreadlsAccent' }
  if self:is_empty() then
    mark.virt_text = { { 'Write a prompt', 'ThreadlsDim' } }
    mark.virt_text_pos = 'overlay'
  end
  api.nvim_buf_set_extmark(self.buf, namespace, 0, 0, mark)
  for row, typed in ipairs(api.nvim_buf_get_lines(self.buf, 0, 100, false)) do
    for from, to in typed:gmatch('%f[^%s%z(]()@%S+()') do
      api.nvim_buf_set_extmark(self.buf, namespace, row - 1, from - 1, { end_col = to - 1, hl_group = 'ThreadlsCode' })
    end
  end
end

return Input

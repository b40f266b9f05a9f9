--- Colours a finished code block, if the user has a Tree-sitter parser for its language.

--- @class threadls.Code
--- @field marker string Its opening fence.
--- @field language string
--- @field lines string[]
--- @field closed? boolean
--- @field spans? table<integer, threadls.Span[]>

local M = {}

--- Larger blocks stay plain, since parsing cannot be spread over frames.
local LARGEST = 8 * 1024

--- @param code string[]
--- @param name string What follows the opening fence.
--- @return table<integer, threadls.Span[]> # By index in `code`.
local function parse(code, name)
  local source = table.concat(code, '\n')
  local language = vim.treesitter.language.get_lang(vim.filetype.match({ filename = 'a.' .. name }) or name)
  local query = #source <= LARGEST
    and language
    and vim.treesitter.language.add(language)
    and vim.treesitter.query.get(language, 'highlights')
  local spans = {}
  if not language or not query then
    return spans
  end
  local root = vim.treesitter.get_string_parser(source, language):parse()[1]:root()
  for id, node in query:iter_captures(root, source) do
    local first, from, last, to = node:range()
    local group = ('@%s.%s'):format(query.captures[id], language)
    for i = first + 1, math.min(last + 1, #code) do
      spans[i] = spans[i] or {}
      table.insert(spans[i], {
        from = i == first + 1 and from or 0,
        to = i == last + 1 and to or #code[i],
        group = group,
      })
    end
  end
  return spans
end

--- Gives a line its colours if it is code that lacks them, and reports whether it did.
--- @param line threadls.Line
--- @return boolean
function M.colour(line)
  local code, index = line.code, line.index
  if not (code and code.closed and index) then
    return false
  end
  -- A user's query may not fit the parser.
  code.spans = code.spans or code.language:find('^[%w_]+$') and vim.F.npcall(parse, code.lines, code.language) or {}
  local indent = #line.text - #(code.lines[index] or '')
  for _, span in ipairs(code.spans[index] or {}) do
    table.insert(line.spans, { from = span.from + indent, to = span.to + indent, group = span.group })
  end
  line.index = nil
  return true
end

return M

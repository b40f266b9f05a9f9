--- Colours a finished code block, if the user has a Tree-sitter parser for its language.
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

--- @param code string[]
--- @param name string
--- @return table<integer, threadls.Span[]>
function M.spans(code, name)
  if not name:find('^[%w_]+$') then
    return {}
  end
  local ok, spans = pcall(parse, code, name) -- A user's query may not fit the parser.
  return ok and spans or {}
end

return M

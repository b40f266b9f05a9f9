--- Text that arrives in deltas. Writing costs no more than the delta, however long the text is.
--- @class threadls.Stream
--- @field revision integer Changes whenever the text does anything but grow.
--- @field size integer In bytes.
--- @field private pieces string[]
--- @field private start integer The offset of what is kept, in UTF-16 units.
--- @field private stop integer The offset of its end.
local Stream = {}
Stream.__index = Stream

--- @param text? string
--- @return threadls.Stream
function Stream.new(text)
  return setmetatable({ revision = 0, size = #(text or ''), pieces = { text }, start = 0, stop = 0 }, Stream)
end

--- @param text string
--- @return integer
local function units(text)
  return vim.str_utfindex(text, 'utf-16')
end

--- @return string
function Stream:read()
  if #self.pieces ~= 1 then
    self.pieces = { table.concat(self.pieces) }
  end
  return self.pieces[1]
end

--- Returns at most `length` bytes from byte `from` on, without joining the rest.
--- @param from integer
--- @param length integer
--- @return string
function Stream:slice(from, length)
  local first, before = #self.pieces + 1, self.size
  while first > 1 and before >= from do
    first = first - 1
    before = before - #self.pieces[first]
  end
  local parts, to = {}, from + length - 1
  for i = first, #self.pieces do
    if before >= to then
      break
    end
    table.insert(parts, self.pieces[i]:sub(math.max(1, from - before), to - before))
    before = before + #self.pieces[i]
  end
  return table.concat(parts)
end

--- Replaces the text from `offset` on. A late subscriber's first offset lies beyond the end.
--- @param offset integer
--- @param text string
function Stream:write(offset, text)
  if offset ~= self.stop then
    local kept = ''
    if offset > self.start and offset < self.stop then
      kept = self:read():sub(1, vim.str_byteindex(self:read(), 'utf-16', offset - self.start, false))
    else
      self.start = offset
    end
    self.pieces, self.size, self.revision = { kept }, #kept, self.revision + 1
  end
  self.pieces[#self.pieces + 1] = text
  self.size, self.stop = self.size + #text, offset + units(text)
end

--- Drops all but about the last `size` bytes, once there are twice as many.
--- @param size integer
function Stream:trim(size)
  if self.stop - self.start > 2 * size then
    local text = self:read()
    text = text:sub(#text - size + vim.str_utf_start(text, #text - size))
    self.pieces, self.size = { text }, #text
    self.start, self.revision = self.stop - units(text), self.revision + 1
  end
end

--- Sets the final text.
--- @param text string
function Stream:finish(text)
  if not vim.startswith(text, self:read()) then
    self.revision = self.revision + 1
  end
  self.pieces, self.size = { text }, #text
end

return Stream

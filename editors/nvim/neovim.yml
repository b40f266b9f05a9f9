# The globals that selene knows. lua-language-server checks what is under `vim`.
base: lua51
globals:
  vim:
    any: true
  # Its own definitions of these are narrower than Lua's.
  assert:
    any: true
  error:
    any: true
  io.stdout:
    any: true

# The globals that selene knows. lua-language-server checks what is under `vim`.
base: lua51
globals:
  vim:
    any: true

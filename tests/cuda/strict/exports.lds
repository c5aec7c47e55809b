{
  global: cu*;
  local: *;
};

{
  global: hip*; hsa_*;
  local: *;
};

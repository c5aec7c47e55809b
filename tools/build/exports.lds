{
  global: accel_*;
  local: *;
};

{
  global: zeGet*ProcAddrTable; accel_fake_driver_probe;
  local: *;
};

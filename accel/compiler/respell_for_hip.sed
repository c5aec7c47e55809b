# Turns a header of the CUDA API into the same header of the HIP API.
s/cudaDevAttr/hipDeviceAttribute/g
s/cudaDeviceAttr\b/hipDeviceAttribute_t/g
s/cudaDeviceProp\b/hipDeviceProp_t/g
s/<cuda_/<hip\/hip_/g
s/cuda/hip/g
s/CUDA/HIP/g
s/\b(cu|nv)(blas|fft|rand|rtc)/hip\2/g
s/(\b|_)(CU|NV)(BLAS|FFT|RAND|RTC)/\1HIP\3/g
s/(\b|make_)cu([A-Z])/\1hip\2/g

// The common part of <omp.h>, which Clang's package lacks.

#ifndef ACCEL_COMPILER_DIALECT_API_OPENMP_H_
#define ACCEL_COMPILER_DIALECT_API_OPENMP_H_

extern "C" {
int omp_get_max_threads();
int omp_get_num_procs();
int omp_get_num_threads();
int omp_get_thread_num();
int omp_in_parallel();
double omp_get_wtime();
void omp_set_dynamic(int is_dynamic);
void omp_set_num_threads(int count);
}

#endif  // ACCEL_COMPILER_DIALECT_API_OPENMP_H_

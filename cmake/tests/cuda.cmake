# The conformance suite, and the tests in tests/cuda, over the CUDA backend.
file(GLOB sources conformance/*_test.cpp cuda/*_test.cpp)
file(GLOB double CONFIGURE_DEPENDS cuda/double.cpp)
if(NOT TARGET pinnjet::cuda OR NOT sources OR NOT double)
  return()
endif()

# On the host: Thrust's OpenMP system, and a test double in place of libcudart and libcublas.
if(TARGET OpenMP::OpenMP_CXX)
  add_library(emulated_cuda INTERFACE)
  get_target_property(toolkit CUDA::toolkit INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM toolkit APPEND /cccl OUTPUT_VARIABLE cccl) # where CUDA 13 keeps Thrust
  target_include_directories(emulated_cuda SYSTEM INTERFACE ${toolkit} ${cccl})
  target_compile_definitions(emulated_cuda INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)

  pinnjet_including(unit conformance_emulated.cpp ${sources})
  add_catch_test(conformance_emulated conformance_emulated SOURCES "${unit}" "${double}"
                 LINK emulated_cuda)
  target_compile_definitions(conformance_emulated PRIVATE PINNJET_TEST_CUDA)
endif()

# On a GPU. The skip is recognised by its message, since Catch2 2 also exits with 77 on 77 failures.
pinnjet_including(unit conformance_cuda.cu ${sources})
add_catch_test(conformance_cuda conformance_cuda SOURCES "${unit}" support/skip_without_device.cpp)
target_compile_definitions(conformance_cuda PRIVATE PINNJET_TEST_CUDA)
set_tests_properties(conformance_cuda PROPERTIES LABELS gpu
                     SKIP_REGULAR_EXPRESSION "Skipped: there is no CUDA device")

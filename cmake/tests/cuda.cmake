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
  if(TARGET CUDA::cusolver)
    target_compile_definitions(emulated_cuda INTERFACE PINNJET_WITH_CUSOLVER)
  endif()

  pinnjet_including(unit conformance_emulated.cpp ${sources})
  add_catch_test(conformance_emulated conformance_emulated SOURCES "${unit}" "${double}"
                 LINK emulated_cuda)
  target_compile_definitions(conformance_emulated PRIVATE PINNJET_TEST_CUDA)
  # Each kernel is one of Thrust's parallel regions, whose threads would spin beside other tests.
  set_tests_properties(conformance_emulated PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endif()

# A .cpp and a .cu file in one program, which needs no GPU. The linker keeps the first copy of an
# inline function that it meets, so the same two objects are linked in both orders. They are not
# optimised, so that no call is inlined and every such choice counts.
foreach(source host.cpp device.cu)
  cmake_path(GET source STEM side)
  add_library(mixed_${side} OBJECT mixed/${source})
  target_link_libraries(mixed_${side} PRIVATE pinnjet_own pinnjet::cuda)
  target_compile_options(mixed_${side} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>
                                               $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O0>)
endforeach()
foreach(order "host;device" "device;host")
  list(JOIN order _ name)
  list(TRANSFORM order REPLACE "^.+$" "$<TARGET_OBJECTS:mixed_\\0>")
  pinnjet_program(mixed_${name} GROUP cuda SOURCES ${order} LINK pinnjet::cuda HEADER_ONLY)
  add_test(NAME mixed_${name} COMMAND mixed_${name})
endforeach()
pinnjet_program(mixed_flags SOURCES flags/bare.cpp mixed/other_flags.cu HEADER_ONLY)
add_test(NAME mixed_flags COMMAND "${CMAKE_COMMAND}" -Dcommand=$<TARGET_FILE:mixed_flags>
                                  "-Dmessage=Give both the same -march" -P
                                  "${CMAKE_CURRENT_LIST_DIR}/expect_failure.cmake")
set_tests_properties(mixed_host_device mixed_device_host mixed_flags PROPERTIES LABELS packaging)

# On a GPU. The skip is recognised by its message, since Catch2 2 also exits with 77 on 77 failures.
pinnjet_including(unit conformance_cuda.cu ${sources})
add_catch_test(conformance_cuda conformance_cuda SOURCES "${unit}" support/skip_without_device.cpp)
target_compile_definitions(conformance_cuda PRIVATE PINNJET_TEST_CUDA)
set_tests_properties(conformance_cuda PROPERTIES LABELS gpu
                     SKIP_REGULAR_EXPRESSION "Skipped: there is no CUDA device")

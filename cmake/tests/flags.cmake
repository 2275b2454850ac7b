# What depends on a consumer's compiler flags.
pinnjet_program(test_fast_math GROUP tests SOURCES flags/fast_math.cpp HEADER_ONLY)
target_compile_options(test_fast_math PRIVATE -ffast-math)
add_test(NAME fast_math COMMAND test_fast_math)

pinnjet_program(test_missing_derivative GROUP tests SOURCES flags/missing_derivative.cpp)
set(compile "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -DREAD_BEYOND
            "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/flags/missing_derivative.cpp")
add_test(NAME missing_derivative
         COMMAND "${CMAKE_COMMAND}" "-Dcommand=${compile}" "-Dmessage=add its D<...> to Needs"
                 -P "${CMAKE_CURRENT_LIST_DIR}/expect_failure.cmake")
set_tests_properties(fast_math missing_derivative PROPERTIES LABELS unit)

# Each first mistake gives at most `errors` errors, and names the remedy.
function(add_mistake_test name errors message)
  string(TOUPPER ${name} macro)
  set(eigen "-I$<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>,;-I>")
  set(compile "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -D${macro} "${eigen}"
              "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/flags/mistakes.cpp")
  add_test(NAME ${name}
           COMMAND "${CMAKE_COMMAND}" "-Dcommand=${compile}" "-Dmessage=${message}"
                   -Dmost_errors=${errors} -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect_failure.cmake")
  set_tests_properties(${name} PROPERTIES LABELS unit ENVIRONMENT LC_ALL=C)
endfunction()
pinnjet_program(test_mistakes GROUP tests SOURCES flags/mistakes.cpp)
add_test(NAME mistakes_mended COMMAND test_mistakes)
set_tests_properties(mistakes_mended PROPERTIES LABELS unit)
add_mistake_test(std_function 1 "without std::")
add_mistake_test(adaptive_left_out 1 "needs #include <pinnjet/adaptive.hpp>")
add_mistake_test(outputs_indexed 1 "u is one output")
add_mistake_test(outputs_unpacked 6 "If it is a system") # the compiler objects to each name first

# pinnjet::compiled links to a file with its own flags, and refuses one with others by name.
pinnjet_program(test_same_flags GROUP tests SOURCES flags/bare.cpp)
add_test(NAME same_flags COMMAND test_same_flags)
set_tests_properties(same_flags PROPERTIES LABELS packaging)
function(add_mismatch_test name flag)
  add_executable(${name} EXCLUDE_FROM_ALL flags/bare.cpp)
  target_link_libraries(${name} PRIVATE pinnjet::compiled)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${name} PRIVATE ${flag})
  set(build "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target ${name})
  add_test(NAME ${name}
           COMMAND "${CMAKE_COMMAND}" "-Dcommand=${build}" -Dmessage=flags_as_pinnjet_compiled -P
                   "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect_failure.cmake")
  set_tests_properties(${name} PROPERTIES LABELS packaging RESOURCE_LOCK build_folder)
endfunction()
add_mismatch_test(other_eigen -DEIGEN_MAX_ALIGN_BYTES=128)
if(TARGET OpenMP::OpenMP_CXX)
  add_mismatch_test(other_openmp -U_OPENMP)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  if(PINNJET_NATIVE)
    add_mismatch_test(other_march -mno-avx)
  else()
    add_mismatch_test(other_march -march=x86-64-v3)
  endif()
endif()

# On a machine with AVX-512, the kernels again as most machines run them, and against autograd.
if(PINNJET_NATIVE AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo wide REGEX avx512f LIMIT_COUNT 1)
  if(wide)
    file(GLOB sources backend/*_test.cpp conformance/autograd_test.cpp)
    pinnjet_including(unit backend_avx2.cpp ${sources})
    add_catch_test(backend_avx2 test_backend_avx2 SOURCES "${unit}" HEADER_ONLY)
    set_target_properties(test_backend_avx2 PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # lint has both
    target_compile_options(test_backend_avx2 PRIVATE -mno-avx512f)
  endif()
endif()

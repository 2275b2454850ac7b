# Settings for this project's own programs. None of them reaches a consumer.

option(PINNJET_EXAMPLES "Build the examples" ON)
option(PINNJET_TESTS "Build the tests" ON)
option(PINNJET_BENCHMARKS "Build the benchmarks" ON)
option(PINNJET_FUZZ "Build the fuzzers (needs Clang)" OFF)
option(PINNJET_WERROR "Make warnings errors, and test the GPU step for local memory" OFF)
option(PINNJET_QUICK_BUILD "Optimise only a few programs, to compile the rest sooner" OFF)
set(PINNJET_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared"
    CACHE PATH "Tests tagged [shared] read other people's data from the folder `data` in here")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(TARGET pinnjet::cuda)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # sm_80 and sm_90 from one pass of nvcc's slow front end, and its PTX for newer GPUs.
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    set(gpus "--generate-code=arch=compute_80,code=[sm_80,sm_90,compute_80]")
  endif()
  if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "nvcc")
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared) # the one that pinnjet::cuda links
  add_custom_target(cuda)
else()
  set(ignored "${CMAKE_CUDA_FLAGS_RELEASE}") # or CMake warns that the presets set it in vain
endif()

add_library(pinnjet_own INTERFACE)
target_link_libraries(pinnjet_own INTERFACE pinnjet::pinnjet)
target_compile_options(pinnjet_own INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic>"
                                             "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
foreach(option IN LISTS gpus)
  target_compile_options(pinnjet_own INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${option}>")
endforeach()
if(PINNJET_WERROR)
  target_compile_options(pinnjet_own INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Werror>
                                               $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
if(PINNJET_NATIVE)
  target_link_libraries(pinnjet_own INTERFACE pinnjet::native)
endif()

target_link_libraries(pinnjet_library PRIVATE pinnjet_own)
set_target_properties(pinnjet_library PROPERTIES CXX_EXTENSIONS OFF)

add_custom_target(checked) # what scripts/test builds

# pinnjet_program(<target> GROUP <target> SOURCES ... [FILE <path in this build folder>] [LINK ...]
#                 [PRECOMPILED <target>] [HEADER_ONLY] [UNCHECKED])
# A program with a .cu source joins the group `cuda` instead, because nvcc is slow.
function(pinnjet_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HEADER_ONLY;UNCHECKED" "GROUP;FILE;PRECOMPILED" "SOURCES;LINK")
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE pinnjet_own ${arg_LINK})
  if(NOT arg_HEADER_ONLY)
    target_link_libraries(${target} PRIVATE pinnjet::compiled)
  endif()
  if(arg_SOURCES MATCHES "\\.cu(;|$)")
    target_link_libraries(${target} PRIVATE pinnjet::cuda)
    set(arg_GROUP cuda)
  endif()
  add_dependencies(${arg_GROUP} ${target})
  if(NOT arg_UNCHECKED)
    add_dependencies(checked ${target})
  endif()
  # The exceptions hold the tuned kernels, or train for long. nvcc optimises device code anyway.
  set(optimised "^(test_(ad|adaptive|backend.*|fast_math)|minimal|adaptive|fin|fuzz_.*)$")
  if(PINNJET_QUICK_BUILD AND NOT target MATCHES "${optimised}")
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>
                                             $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O0>)
    # The linker keeps the first copy of an inline function, and the library's is optimised.
    if(target MATCHES "^test_(analysis|conformance|train)$" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
      target_link_options(${target} PRIVATE
                          "LINKER:--whole-archive,$<TARGET_FILE:pinnjet_library>,--no-whole-archive")
    endif()
  elseif(PINNJET_QUICK_BUILD)
    set(arg_PRECOMPILED "") # which is not optimised
  endif()
  if(arg_PRECOMPILED AND NOT arg_HEADER_ONLY AND NOT arg_GROUP STREQUAL "cuda")
    target_precompile_headers(${target} REUSE_FROM ${arg_PRECOMPILED})
    target_compile_options(${target} PRIVATE -Wno-init-self) # see compiled.cmake
  endif()
  if(arg_FILE)
    cmake_path(GET arg_FILE FILENAME name)
    cmake_path(GET arg_FILE PARENT_PATH folder)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY
                                               "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
  endif()
endfunction()

# pinnjet_precompiled(<target> HEADERS ... LINK ...), for programs that link the same.
function(pinnjet_precompiled target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LINK")
  pinnjet_including(source ${target}.cpp)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(${target} PRIVATE pinnjet_own pinnjet::compiled ${arg_LINK})
  target_precompile_headers(${target} PRIVATE ${arg_HEADERS})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(PINNJET_QUICK_BUILD)
    target_compile_options(${target} PRIVATE -O0)
  endif()
endfunction()

# Writes the source file `name`, which only includes the given files, and sets `result` to its path.
# That makes several files one translation unit, or hands a .cpp file to nvcc.
function(pinnjet_including result name)
  list(TRANSFORM ARGN REPLACE "^(.+)$" "#include \"\\1\"\n" OUTPUT_VARIABLE lines)
  list(JOIN lines "" content)
  set(${result} "${CMAKE_CURRENT_BINARY_DIR}/generated/${name}")
  file(CONFIGURE OUTPUT "${${result}}" CONTENT "@content@" @ONLY)
  set(${result} "${${result}}" PARENT_SCOPE)
endfunction()

# Sets `result` to whether `source` has an #include line that matches `header`.
function(pinnjet_includes result source header)
  file(STRINGS "${source}" lines REGEX "^#include [<\"]${header}")
  string(COMPARE NOTEQUAL "${lines}" "" found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to the command that runs a program on several ranks, also as root or on fewer cores.
function(pinnjet_on_ranks result ranks)
  set(${result}
      "${CMAKE_COMMAND}" -E env OMP_NUM_THREADS=1 OMPI_ALLOW_RUN_AS_ROOT=1
      OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
      PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS}
      PARENT_SCOPE)
endfunction()

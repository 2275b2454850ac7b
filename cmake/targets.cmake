# The targets that consumers link. The installed package runs this file too, so the optional targets
# follow what the consumer's machine has, not what the installer's had.

# Defines pinnjet::<name>, and sets `target` to the name under which it can be changed.
function(pinnjet_add_target name)
  if(CMAKE_PROJECT_NAME STREQUAL "pinnjet") # not imported, so that its headers' warnings show
    add_library(pinnjet_${name} INTERFACE)
    add_library(pinnjet::${name} ALIAS pinnjet_${name})
    set(target pinnjet_${name} PARENT_SCOPE)
  else()
    add_library(pinnjet::${name} INTERFACE IMPORTED GLOBAL)
    set(target pinnjet::${name} PARENT_SCOPE)
  endif()
endfunction()

function(pinnjet_define_targets headers)
  pinnjet_add_target(pinnjet)
  target_include_directories(${target} INTERFACE "${headers}")
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_link_libraries(${target} INTERFACE Eigen3::Eigen)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(TARGET OpenMP::OpenMP_CXX)
    target_link_libraries(${target} INTERFACE OpenMP::OpenMP_CXX)
  endif()

  pinnjet_add_target(native)
  set(native -march=native)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ppc64)")
    set(native -mcpu=native)
  endif()
  target_compile_options(${target} INTERFACE $<$<COMPILE_LANGUAGE:CXX>:${native}>
                                             $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${native}>)
  target_link_libraries(${target} INTERFACE pinnjet::pinnjet)

  if(TARGET nlohmann_json::nlohmann_json)
    pinnjet_add_target(io)
    target_link_libraries(${target} INTERFACE pinnjet::pinnjet nlohmann_json::nlohmann_json)
    find_package(Iconv QUIET) # part of the C library, except on macOS
    if(TARGET Iconv::Iconv)
      target_link_libraries(${target} INTERFACE Iconv::Iconv)
    endif()
    if(PINNJET_MATIO)
      find_package(ZLIB QUIET)
      find_path(PINNJET_MATIO_INCLUDE_DIR matio.h)
      find_library(PINNJET_MATIO_LIBRARY matio)
    endif()
    if(PINNJET_MATIO AND PINNJET_MATIO_INCLUDE_DIR AND PINNJET_MATIO_LIBRARY AND TARGET ZLIB::ZLIB)
      target_compile_definitions(${target} INTERFACE PINNJET_WITH_MATIO)
      target_include_directories(${target} SYSTEM INTERFACE "${PINNJET_MATIO_INCLUDE_DIR}")
      target_link_libraries(${target} INTERFACE "${PINNJET_MATIO_LIBRARY}" ZLIB::ZLIB)
      set(pinnjet_has_matio ON PARENT_SCOPE)
    elseif(NOT PINNJET_MATIO)
      target_compile_definitions(${target} INTERFACE PINNJET_WITHOUT_MATIO)
    endif()
  endif()

  if(TARGET Spectra::Spectra)
    pinnjet_add_target(analysis)
    target_link_libraries(${target} INTERFACE pinnjet::pinnjet Spectra::Spectra)
  endif()

  if(PINNJET_MPI)
    # MPI_CXX is MPI's C interface for a C++ compiler; MPI_C would need the C language enabled.
    find_package(MPI QUIET COMPONENTS CXX)
  endif()
  if(PINNJET_MPI AND MPI_CXX_FOUND) # FindMPI defines its target even where it finds nothing
    pinnjet_add_target(mpi)
    target_compile_definitions(${target} INTERFACE PINNJET_WITH_MPI OMPI_SKIP_MPICXX
                                                   MPICH_SKIP_MPICXX)
    target_link_libraries(${target} INTERFACE pinnjet::pinnjet MPI::MPI_CXX)
  endif()

  if(PINNJET_CUDA)
    find_package(CUDAToolkit 12 QUIET) # the first whose nvcc knows C++20
  endif()
  if(PINNJET_CUDA AND CUDAToolkit_FOUND AND TARGET CUDA::cublas)
    pinnjet_add_target(cuda)
    # A plain option, because CMake before 3.25.2 rejects the feature cuda_std_20.
    set(options -std=c++20 --expt-relaxed-constexpr)
    if(TARGET OpenMP::OpenMP_CXX)
      list(APPEND options "-Xcompiler=${OpenMP_CXX_FLAGS}")
    endif()
    target_compile_options(${target} INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${options}>")
    target_link_libraries(${target} INTERFACE pinnjet::pinnjet CUDA::cudart CUDA::cublas)
    if(TARGET CUDA::cusolver)
      target_link_libraries(${target} INTERFACE CUDA::cusolver)
      target_compile_definitions(${target} INTERFACE PINNJET_WITH_CUSOLVER)
    endif()
  endif()
endfunction()

# The target `headers` compiles each of the library's headers alone. It is not built by default.
set(root "${PROJECT_SOURCE_DIR}/include")
file(GLOB_RECURSE headers RELATIVE "${root}" CONFIGURE_DEPENDS "${root}/*.hpp")

add_library(headers OBJECT EXCLUDE_FROM_ALL)
foreach(header IN LISTS headers)
  set(extension cpp)
  if(header MATCHES "/cuda(/|\\.hpp$)")
    if(NOT TARGET pinnjet::cuda)
      continue()
    endif()
    set(extension cu)
  elseif(header MATCHES "/mpi\\.hpp$" AND NOT TARGET pinnjet::mpi)
    continue()
  endif()
  pinnjet_including(source "headers/${header}.${extension}" "${header}")
  target_sources(headers PRIVATE "${source}")
endforeach()

# With nothing instantiated there is no code to generate, so this costs what -fsyntax-only would.
target_link_libraries(headers PRIVATE pinnjet_own pinnjet::io $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>
                                      $<TARGET_NAME_IF_EXISTS:pinnjet::cuda>)
set_target_properties(headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(CMAKE_CUDA_ARCHITECTURES MATCHES "^[0-9]+")
  set_target_properties(headers PROPERTIES CUDA_ARCHITECTURES ${CMAKE_MATCH_0}-virtual)
endif()

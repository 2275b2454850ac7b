# A script that downloads every pinned package into `folder`, for use as PINNJET_SOURCES.
include("${CMAKE_CURRENT_LIST_DIR}/pins.cmake")

foreach(package IN LISTS pinnjet_packages)
  list(POP_FRONT pinnjet_pin_${package} repository tag)
  set(destination "${folder}/${package}")
  if(IS_DIRECTORY "${destination}")
    message(STATUS "Keeping ${destination}")
    continue()
  endif()
  message(STATUS "Downloading ${package} ${tag} from ${repository}")
  execute_process(COMMAND git -c advice.detachedHead=false clone --quiet --depth 1 --branch ${tag}
                          ${repository} "${destination}" COMMAND_ERROR_IS_FATAL ANY)
  file(REMOVE_RECURSE "${destination}/.git")
endforeach()

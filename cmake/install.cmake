include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/pinnjet")
set(source_dir "${CMAKE_INSTALL_DATADIR}/pinnjet/src")
set(bundle_dir "${CMAKE_INSTALL_DATADIR}/pinnjet/third_party")

install(DIRECTORY include/pinnjet DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY src/ DESTINATION "${source_dir}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")

# Headers that had to be downloaded go along, out of the way, or the package would not work here.
if(pinnjet_headers_Eigen3)
  install(DIRECTORY "${pinnjet_headers_Eigen3}/Eigen" DESTINATION "${bundle_dir}/Eigen3")
endif()
if(pinnjet_headers_nlohmann_json)
  install(DIRECTORY "${pinnjet_headers_nlohmann_json}/nlohmann"
          DESTINATION "${bundle_dir}/nlohmann_json")
endif()
if(pinnjet_headers_Spectra)
  install(DIRECTORY "${pinnjet_headers_Spectra}/Spectra" DESTINATION "${bundle_dir}/Spectra")
endif()

configure_package_config_file(cmake/pinnjetConfig.cmake.in pinnjetConfig.cmake
                              INSTALL_DESTINATION "${package_dir}"
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR source_dir bundle_dir)
write_basic_package_version_file(pinnjetConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES "${PROJECT_BINARY_DIR}/pinnjetConfig.cmake"
              "${PROJECT_BINARY_DIR}/pinnjetConfigVersion.cmake" cmake/targets.cmake
              cmake/compiled.cmake
        DESTINATION "${package_dir}")

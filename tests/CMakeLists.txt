find_package(Catch2 REQUIRED)

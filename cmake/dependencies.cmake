find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenMP COMPONENTS CXX)
find_package(nlohmann_json REQUIRED)

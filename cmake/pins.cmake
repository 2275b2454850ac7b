# What is downloaded when a package is not installed: its repository, its tag, the target that its
# own CMake package would define, and where its headers are.
set(pinnjet_packages Eigen3 nlohmann_json Spectra CLI11 Catch2 benchmark)
set(pinnjet_pin_Eigen3 https://gitlab.com/libeigen/eigen.git 3.4.0 Eigen3::Eigen .)
set(pinnjet_pin_nlohmann_json
    https://github.com/nlohmann/json.git v3.11.2 nlohmann_json::nlohmann_json include)
set(pinnjet_pin_Spectra https://github.com/yixuan/spectra.git v1.0.1 Spectra::Spectra include)
set(pinnjet_pin_CLI11 https://github.com/CLIUtils/CLI11.git v2.1.2 CLI11::CLI11 include)
set(pinnjet_pin_Catch2
    https://github.com/catchorg/Catch2.git v2.13.10 Catch2::Catch2 single_include)
set(pinnjet_pin_benchmark
    https://github.com/google/benchmark.git v1.7.1 benchmark::benchmark include)

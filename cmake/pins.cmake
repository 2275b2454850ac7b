# What is downloaded when a package is not installed: its archive, the archive's SHA-256, the target
# that its own CMake package would define, and where its headers are.
set(pinnjet_packages Eigen3 nlohmann_json Spectra CLI11 Catch2 benchmark)
set(pinnjet_pin_Eigen3
    https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.bz2
    b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626 Eigen3::Eigen .)
set(pinnjet_pin_nlohmann_json
    https://github.com/nlohmann/json/archive/refs/tags/v3.11.2.tar.gz
    d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273
    nlohmann_json::nlohmann_json include)
set(pinnjet_pin_Spectra
    https://github.com/yixuan/spectra/archive/refs/tags/v1.0.1.tar.gz
    919e3fbc8c539a321fd5a0766966922b7637cc52eb50a969241a997c733789f3 Spectra::Spectra include)
set(pinnjet_pin_CLI11
    https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz
    26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb CLI11::CLI11 include)
set(pinnjet_pin_Catch2
    https://github.com/catchorg/Catch2/archive/refs/tags/v2.13.10.tar.gz
    d54a712b7b1d7708bc7a819a8e6e47b2fde9536f487b89ccbca295072a7d9943 Catch2::Catch2 single_include)
set(pinnjet_pin_benchmark
    https://github.com/google/benchmark/archive/refs/tags/v1.7.1.tar.gz
    6430e4092653380d9dc4ccb45a1e2dc9259d581f4866dc0759713126056bc1d7 benchmark::benchmark include)

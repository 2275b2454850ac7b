// MATLAB's `.mat` files (Level 4, Level 5 and v7.3), through matio.
#pragma once

#include <pinnjet/io/mat_check.hpp>

#include <matio.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet {
namespace detail::formats {

/// Deflate cannot shrink data by more than this factor.
inline constexpr Index max_compression_ratio = 1032;

/// The number that a class of MATLAB array holds, as `decoder_for` names it.
inline char mat_number_kind(matio_classes type) {
  if (type == MAT_C_DOUBLE || type == MAT_C_SINGLE) return 'f';
  if (type < MAT_C_INT8 || type > MAT_C_UINT64) return 0;
  return (type - MAT_C_INT8) % 2 == 0 ? 'i' : 'u';
}

/// Whether a v7.3 file pads the names of its arrays' classes with zeros, as h5py does, and this
/// matio may drop their last letter. 1.5.23 does and 1.5.30 does not.
inline bool misreads_classes(std::string_view bytes) {
  using namespace std::string_view_literals;
  std::array<int, 3> version{};
  Mat_GetLibraryVersion(&version[0], &version[1], &version[2]);
  // An HDF5 attribute's name, then its type: a string, null-padded.
  return version < std::array{1, 5, 30} &&
         bytes.find("MATLAB_class\0\0\0\0\x13\x01"sv) != bytes.npos;
}

/// An open file. matio reports faults only through one global log function, and HDF5 is not
/// thread-safe, so one file is open at a time.
class MatFile {
 public:
  explicit MatFile(const Path& path) : source_{path.string()} {
    const std::string bytes = read_file(path);
    size_ = std::ssize(bytes);
    complaint_.clear();
    Mat_LogInitFunc("pinnjet", [](int level, auto* message) {  // const since matio 1.5.27
      if (level <= MATIO_LOG_LEVEL_CRITICAL && complaint_.empty()) complaint_ = message;
    });
    if (!bytes.empty()) file_.reset(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
    source_.require(file_ != nullptr, "this is not a .mat file, or it is damaged",
                    bytes.starts_with("MATLAB 7.3") ? ", or matio was built without HDF5" : "");
    if (Mat_GetVersion(file_.get()) == MAT_FT_MAT5) check_level5(source_, bytes);
    misreads_classes_ = Mat_GetVersion(file_.get()) == MAT_FT_MAT73 && misreads_classes(bytes);
  }

  std::vector<std::string> variables() {
    std::vector<std::string> names;
    Mat_Rewind(file_.get());
    while (const Variable variable{Mat_VarReadNextInfo(file_.get()), Mat_VarFree}) {
      if (variable->name != nullptr && *variable->name != 0) names.emplace_back(variable->name);
    }
    require_sound(true);
    return names;
  }

  io::Array read(const std::string& name) {
    const std::string root = name.substr(0, name.find('.'));
    const std::vector<std::string> present = variables();
    source_.require(std::find(present.begin(), present.end(), root) != present.end(),
                    "there is no variable ", excerpt(root), "; the file has: ", listing(present));

    const Variable outline{Mat_VarReadInfo(file_.get(), root.c_str()), Mat_VarFree};
    require_sound(outline != nullptr);
    find(*outline, name);
    require_plausible(*outline, 1);

    const Variable whole{Mat_VarRead(file_.get(), root.c_str()), Mat_VarFree};
    require_sound(whole != nullptr);
    return values_of(find(*whole, name), name.ends_with(".imag"));
  }

 private:
  using Variable = std::unique_ptr<matvar_t, void (*)(matvar_t*)>;

  void require_class_known(bool is_known) const {
    source_.require(is_known || !misreads_classes_,
                    "this matio cannot read the null-padded MATLAB_class attributes that h5py and ",
                    "hdf5storage write. Use matio 1.5.30 or newer, or save the file with ",
                    "scipy.io.savemat");
  }

  void require_sound(bool succeeded) const {
    require_class_known(succeeded && complaint_.empty());
    source_.require(succeeded && complaint_.empty(), "the file is damaged or cut short",
                    complaint_.empty() ? "" : "; matio says " + excerpt(complaint_));
  }

  std::vector<Index> shape_of(const matvar_t& variable) const {
    require_sound(variable.rank >= 0 && (variable.rank == 0 || variable.dims != nullptr));
    source_.require(variable.rank <= max_rank, "an array has ", variable.rank,
                    " axes; the limit is ", max_rank);
    return {variable.dims, variable.dims + variable.rank};
  }

  /// Refuses extents that the file is too small to hold, before matio makes room for them.
  void require_plausible(const matvar_t& variable, int depth) const {
    source_.require(depth <= max_mat_nesting, "structs or cells nest more deeply than ",
                    max_mat_nesting, " levels");
    const std::vector<Index> shape = shape_of(variable);
    const Index count = element_count(shape);
    const Index ratio = Mat_GetVersion(file_.get()) == MAT_FT_MAT4 ? 1 : max_compression_ratio;
    source_.require(variable.class_type == MAT_C_SPARSE ||
                        (count >= 0 && count <= std::min(size_ * ratio, max_file_bytes / 8)),
                    "an array promises ", shape_text(shape), " elements, more than the file's ",
                    size_, " bytes can hold or the limit of ", max_file_bytes / 8);
    if (variable.class_type != MAT_C_STRUCT && variable.class_type != MAT_C_CELL) return;
    const auto* members = static_cast<const matvar_t* const*>(variable.data);
    for (std::size_t k = 0; members != nullptr && k < variable.nbytes / sizeof(void*); ++k) {
      if (members[k] != nullptr) require_plausible(*members[k], depth + 1);
    }
  }

  /// Follows the dots in `name` through structs to a numeric array.
  const matvar_t& find(matvar_t& root, const std::string& name) const {
    matvar_t* at = &root;
    std::size_t dot = name.find('.');
    while (at->class_type == MAT_C_STRUCT) {
      const std::string here = excerpt(name.substr(0, dot));
      source_.require(element_count(shape_of(*at)) == 1, here,
                      " is an array of structs; only a single struct can be read");
      std::vector<std::string> fields;
      char* const* names = Mat_VarGetStructFieldnames(at);
      for (unsigned k = 0; names != nullptr && k < Mat_VarGetNumberOfFields(at); ++k) {
        require_sound(names[k] != nullptr && at->data != nullptr);
        fields.emplace_back(names[k]);
      }
      const std::size_t next = dot == name.npos ? dot : name.find('.', dot + 1);
      const std::string field = dot == name.npos ? "" : name.substr(dot + 1, next - dot - 1);
      source_.require(std::find(fields.begin(), fields.end(), field) != fields.end(), here,
                      " is a struct; add a dot and one of its fields: ", listing(fields));
      at = Mat_VarGetStructFieldByName(at, field.c_str(), 0);
      require_sound(at != nullptr);
      dot = next;
    }
    const std::string here = excerpt(name.substr(0, dot));
    const std::string rest = dot == name.npos ? "" : name.substr(dot);
    require_class_known(at->class_type != MAT_C_EMPTY);
    source_.require(mat_number_kind(at->class_type) != 0, here,
                    " is not a full numeric array, but text, cells, an object or a sparse matrix");
    if (at->isComplex) {
      source_.require(rest == ".real" || rest == ".imag", here,
                      " is complex; add .real or .imag to its name");
    } else {
      source_.require(rest.empty(), here, " is a real array; it has no part ", excerpt(rest));
    }
    return *at;
  }

  io::Array values_of(const matvar_t& variable, bool imaginary) const {
    const std::vector<Index> shape = shape_of(variable);
    const Index count = element_count(shape);
    if (count == 0) return {shape, {}};
    const auto size = static_cast<Index>(Mat_SizeOfClass(variable.class_type));
    const void* data = variable.data;
    if (variable.isComplex && data != nullptr) {
      const auto* parts = static_cast<const mat_complex_split_t*>(data);
      data = imaginary ? parts->Im : parts->Re;
    }
    require_sound(data != nullptr && count > 0 && Index(variable.nbytes) == count * size);
    const Decoder decoder = decoder_for(mat_number_kind(variable.class_type), size);
    return {shape, gather(shape, true, [&](Index k) {
              return decoder(source_, static_cast<const char*>(data) + k * size, false);
            })};
  }

  static inline std::mutex mutex_;
  static inline std::string complaint_;

  std::lock_guard<std::mutex> lock_{mutex_};
  Source source_;
  Index size_ = 0;
  bool misreads_classes_ = false;
  std::unique_ptr<mat_t, int (*)(mat_t*)> file_{nullptr, Mat_Close};
};

}  // namespace detail::formats

namespace io {

/// The names of a file's variables, in the order stored.
inline std::vector<std::string> mat_variables(const std::filesystem::path& path) {
  return detail::formats::MatFile(path).variables();
}

/// A numeric array, with MATLAB's shape. "s.u" is a field of a struct, and "u.real" and "u.imag"
/// are the parts of a complex array.
inline Array read_mat(const std::filesystem::path& path, const std::string& variable) {
  return detail::formats::MatFile(path).read(variable);
}

}  // namespace io
}  // namespace pinnjet

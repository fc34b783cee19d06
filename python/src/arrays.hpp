#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "stillpoint/core/scan.hpp"

// From C++ to NumPy, without a copy.

namespace stillpoint::python {

namespace nb = nanobind;

/// What a file says need not be UTF-8.
inline nb::object text(std::string_view bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

/// Becomes `text` once it has been returned, so a function that runs without the GIL can make it.
struct Text {
  std::string bytes;
};

inline std::vector<Text> as_texts(std::span<const std::string> all) {
  std::vector<Text> list;
  for (const std::string& one : all) list.push_back({one});
  return list;
}

inline nb::list texts(std::span<const std::string> all) {
  nb::list list;
  for (const std::string& one : all) list.append(text(one));
  return list;
}

/// An array of memory that `owner` holds, and that lives for as long as the array does. It is read-only if T is const.
template <class T>
nb::object array_of(T* data, std::initializer_list<std::size_t> shape, std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule keeper(new Owner(std::move(owner)), [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return nb::ndarray<nb::numpy, T>(data, shape, keeper).cast();
}

/// An array of N x 3 that belongs to Python.
inline nb::object array_of(std::vector<Eigen::Vector3d> points) {
  const auto owner = std::make_shared<std::vector<Eigen::Vector3d>>(std::move(points));
  return array_of(reinterpret_cast<double*>(owner->data()), {owner->size(), 3}, owner);
}

/// The fields of a `stillpoint.Scan`.
inline nb::dict fields_of(const std::shared_ptr<const Scan>& scan) {
  nb::dict columns;
  nb::dict words;
  for (const Column& column : scan->attributes) {
    columns[text(column.name)] =
        std::visit([&](const auto& values) { return array_of(values.data(), {values.size()}, scan); }, column.values);
    if (!column.words.empty()) words[text(column.name)] = texts(column.words);
  }
  nb::dict fields;
  fields["points"] = array_of(reinterpret_cast<const double*>(scan->points.data()), {scan->points.size(), 3}, scan);
  fields["columns"] = columns;
  fields["words"] = words;
  fields["crs"] = text(scan->crs);
  fields["scanners"] = array_of(scan->scanners);
  fields["remarks"] = texts(scan->remarks);
  return fields;
}

}  // namespace stillpoint::python

template <>
struct nanobind::detail::type_caster<stillpoint::python::Text> {
  NB_TYPE_CASTER(stillpoint::python::Text, const_name("str"))

  static handle from_cpp(const Value& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return stillpoint::python::text(text.bytes).release();
  }
};

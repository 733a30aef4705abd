#include <nanobind/stl/variant.h>

#include "bindings/define.h"
#include "bindings/model/bytes.h"
#include "bindings/model/data_parts.h"
#include "glueball/data/image_records.h"

// A reader's and a writer's calls keep the GIL, which is then the lock on their place in the file.
namespace glueball::python {
namespace {

using data::RecordFile;
using data::RecordHeader;
using data::RecordReader;
using data::RecordWriter;

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::optional<std::string> text_of(const std::optional<FilePath>& path) {
  return path ? std::optional(path->text) : std::nullopt;
}

void bind_readers(nb::module_& module) {
  nb::class_<RecordReader>(module, "RecordReader", "An iterator over the records of a .rec file.")
      .def(
          "__init__",
          [](RecordReader* self, const FilePath& path) { new (self) RecordReader(path.text); },
          "path"_a)
      .def(
          "__iter__", [](nb::handle self) { return nb::borrow(self); },
          nb::sig("def __iter__(self) -> RecordReader"))
      .def("__next__",
           [](RecordReader& self) {
             const std::optional<std::string> record = self.next();
             if (!record) {
               throw nb::stop_iteration();
             }
             return to_bytes(*record);
           })
      .def("tell", &RecordReader::tell, "The offset of the next record.")
      .def("seek", &RecordReader::seek, "offset"_a, "Makes the record at `offset` the next.");

  nb::class_<RecordFile>(
      module, "RecordFile",
      "The records of a .rec file, by position or by key. The default `index` is "
      "the .idx file beside it; without one, the keys count from 0.")
      .def(
          "__init__",
          [](RecordFile* self, const FilePath& path, const std::optional<FilePath>& index) {
            const ReleaseGil released;
            new (self) RecordFile(path.text, {text_of(index)});
          },
          "path"_a, nb::kw_only(), "index"_a = nb::none())
      .def("__len__", &RecordFile::size)
      .def("__getitem__",
           [](const RecordFile& self, std::int64_t position) {
             const bool from_end = position < 0 && position >= -self.size();
             return bytes_without_gil(
                 [&] { return self.at(position + (from_end ? self.size() : 0)); });
           })
      .def(
          "read",
          [](const RecordFile& self, std::int64_t key) {
            return bytes_without_gil([&] { return self.read(key); });
          },
          "key"_a, "The record with `key`.")
      .def_prop_ro("keys", &RecordFile::keys, "A new list of the key of each record.");
}

void bind_writer(nb::module_& module) {
  nb::class_<RecordWriter>(
      module, "RecordWriter",
      "Writes a .rec file and its .idx file, which appear at `close` or at the "
      "end of a `with` block that raised nothing.")
      .def(
          "__init__",
          [](RecordWriter* self, const FilePath& path, const std::optional<FilePath>& index) {
            new (self) RecordWriter(path.text, {text_of(index)});
          },
          "path"_a, nb::kw_only(), "index"_a = nb::none())
      .def(
          "write",
          [](RecordWriter& self, const nb::bytes& record, std::optional<std::int64_t> key) {
            self.write(view_of(record), key);
          },
          "record"_a, "key"_a = nb::none(),
          "Appends `record`. The default key is the number of records before it.")
      .def("tell", &RecordWriter::tell, "The offset of the next record.")
      .def("close", &RecordWriter::close, "Puts the files in place.")
      .def("discard", &RecordWriter::discard, "Drops all that was written, unless it is closed.")
      .def(
          "__enter__", [](nb::handle self) { return nb::borrow(self); },
          nb::sig("def __enter__(self) -> RecordWriter"))
      .def(
          "__exit__",
          [](RecordWriter& self, const nb::args& error) {
            error[0].is_none() ? self.close() : self.discard();
          },
          nb::sig("def __exit__(self, *error: object) -> None"));
}

void bind_headers(nb::module_& module) {
  using Label = decltype(RecordHeader::label);
  nb::class_<RecordHeader>(module, "RecordHeader", "What comes before the image in a record.")
      .def(nb::init<Label, std::uint64_t, std::uint64_t>(), "label"_a, "id"_a = 0, "id2"_a = 0)
      .def_ro("label", &RecordHeader::label, "One number, or a list of them.")
      .def_ro("id", &RecordHeader::id)
      .def_ro("id2", &RecordHeader::id2)
      .def("__repr__", [](const RecordHeader& self) {
        return nb::str("RecordHeader({}, id={}, id2={})").format(self.label, self.id, self.id2);
      });
  module.def(
      "pack_record",
      [](const RecordHeader& header, const nb::bytes& payload) {
        return to_bytes(data::pack_record(header, view_of(payload)));
      },
      "header"_a, "payload"_a, "The record of `header` and `payload`, usually a JPEG or a PNG.");
  module.def(
      "unpack_record",
      [](const nb::bytes& record) -> nb::typed<nb::tuple, RecordHeader, nb::bytes> {
        auto [header, payload] = data::unpack_record(view_of(record));
        return nb::make_tuple(std::move(header), to_bytes(payload));
      },
      "record"_a, "The header and the payload of a record.");
}

}  // namespace

void bind_records(nb::module_& module) {
  bind_readers(module);
  bind_writer(module);
  bind_headers(module);
}

}  // namespace glueball::python

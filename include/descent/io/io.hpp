#pragma once

// Everything in the target descent::io.

#include <descent/io/files.hpp>
#include <descent/io/model_file.hpp>
#include <descent/io/scoring.hpp>
#include <descent/io/table.hpp>
#include <descent/io/table_writer.hpp>
#include <descent/io/text.hpp>

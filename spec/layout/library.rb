# frozen_string_literal: true

require "ripper"

module Layout
  ROOT = File.expand_path("../..", __dir__)
  LIB = File.join(ROOT, "lib/tensor_stream_rs")

  def self.read(path) = File.read(File.expand_path(path, ROOT), encoding: "UTF-8")

  def self.files_matching(glob, pattern) = Dir.glob(glob, base: ROOT).select { |path| read(path).match?(pattern) }

  # Some classes give `name` another meaning.
  def self.name_of(owner) = Module.instance_method(:name).bind_call(owner)

  def self.own_methods(owner) = owner.instance_methods(false) | owner.private_instance_methods(false)

  # Every module that has a name, and its singleton class.
  def self.modules
    named = ObjectSpace.each_object(Module).select { |owner| name_of(owner) }
    named.flat_map { |owner| [owner, owner.singleton_class] }
  end

  # The files of lib/, and what each names and calls. A file's part is its line in the load list, counted from 0.
  class Library
    LOADED_ON_FIRST_USE = %w[
      Exchange::Export Exchange::TensorFlow Distributed Generation Layers TensorBoard Trainer
    ].freeze
    THEIR_FILES = %r{_rs/(exchange|distributed|generation|informers|layers|train|tensor_board)[^.]*\.rb\z}

    # @return [Hash{String => Integer}] the part of each file
    def parts
      @parts ||= begin
        listed = listed_parts
        last_part = listed.values.max
        lazy_files.to_h { |file| [file, last_part] }.merge(listed)
      end
    end

    # @return [Array<String>] each use of a constant that a later part defines
    def later_constants
      uses_of_later_parts do |tree|
        path = constant_path(tree)
        [path, part_of_constant(path)] if path
      end
    end

    # @return [Array<String>] each call of a method that only a later part defines
    def later_methods
      uses_of_later_parts do |tree|
        name = method_called(tree)
        [name, first_definitions[name]] if name
      end
    end

    # @return [Hash{String => Integer}] the first part that defines a method of each name; 0 for Ruby and TensorStream
    def first_definitions
      @first_definitions ||= Layout.modules.flat_map(&:ancestors).uniq.each_with_object({}) do |owner, first|
        Layout.own_methods(owner).each do |name|
          first[name.to_s] = [first[name.to_s], part_of_method(owner, name)].compact.min
        end
      end
    end

    private

    def listed_parts
      lines = Layout.read("lib/tensor_stream_rs.rb")[/%w\[\n(.*?)^\]/m, 1].lines
      lines.each_with_index.with_object({}) do |(line, part), parts|
        globs = line.split.map { |pattern| "#{LIB}/#{pattern}.rb" }
        Dir.glob(globs).each { |file| parts[file] ||= part }
      end
    end

    def lazy_files
      LOADED_ON_FIRST_USE.each { |name| TensorStreamRs.const_get(name) }
      require_relative "../informers/adapter"
      TensorStreamRs::Exchange.require_files("{import,caches,shared}/*", "onnx/**/*")
      $LOADED_FEATURES.select { |file| file.start_with?(LIB) && file.match?(THEIR_FILES) }
    end

    # The block gives the name that a piece of syntax uses, and the part that defines it.
    def uses_of_later_parts
      uses = parts.flat_map do |file, part|
        subtrees(Ripper.sexp(Layout.read(file))).filter_map do |tree|
          name, defined_in = yield tree
          "#{file.delete_prefix("#{LIB}/")} uses #{name}" if defined_in && defined_in > part
        end
      end
      uses.uniq
    end

    def subtrees(tree)
      return [] unless tree.is_a?(Array)

      [tree, *tree.flat_map { |branch| subtrees(branch) }]
    end

    def constant_path(tree)
      case tree
      in [:var_ref | :const_ref | :top_const_ref, [:@const, name, _]] then name
      in [:const_path_ref, outer, [:@const, name, _]] then constant_path(outer)&.then { |path| "#{path}::#{name}" }
      else nil
      end
    end

    def method_called(tree)
      case tree
      in [:call | :command_call, _, _, [_, String => name, _], *] then name
      in [:fcall | :vcall | :command, [_, String => name, _], *] then name
      in [:args_add_block, _, [:symbol_literal, [:symbol, [_, name, _]]]] then name
      in [:field, _, _, [_, name, _]] then "#{name}="
      else nil
      end
    end

    def part_of_constant(path)
      # The list of patches replaces some of TensorStream's own constants.
      return if path.start_with?("TensorStream::Ops::")

      file, _line = TensorStreamRs.const_source_location(path)
      parts[file]
    rescue NameError
      nil # It is nested in the file's own module.
    end

    # nil for a method of another gem, such as RSpec, which the library cannot be calling.
    def part_of_method(owner, name)
      method = owner.instance_method(name)
      method = method.super_method while method && method.owner != owner
      file, _line = method&.source_location
      (file.nil? || file.start_with?(*dependencies)) ? 0 : parts[file]
    end

    def dependencies
      @dependencies ||= [
        Gem.loaded_specs.fetch("tensor_stream").full_gem_path,
        RbConfig::CONFIG.fetch("rubylibdir"),
        "<internal:"
      ]
    end
  end
end

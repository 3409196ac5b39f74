# frozen_string_literal: true

require "open3"
require_relative "layout/library"

RSpec.describe "the layout" do
  describe "of the engine" do
    let(:folders) { Layout.read("src/lib.rs").scan(/^pub mod (\w+);/).flatten }

    it "lists its folders from the lowest" do
      expect(folders).to start_with("error", "system", "tensor")
    end

    it "has each folder import only those above it" do
      offenders = folders[...-1].each_with_index.flat_map do |folder, position|
        later_folders = folders.drop(position + 1)
        Layout.files_matching("src/#{folder}/**/*.rs", /crate::\{?(#{later_folders.join("|")})\b/)
      end

      expect(offenders).to be_empty
    end
  end

  describe "of the top of lib/" do
    # Users require informers.rb by name, for what it does to that gem.
    let(:files) { Dir.glob("#{Layout::LIB}/*.rb") - ["#{Layout::LIB}/informers.rb"] }
    let(:sources) { files.to_h { |file| [file, Layout.read(file)] } }
    let(:public_names) { Layout.read("spec/fixtures/public_api.txt").scan(/^TensorStreamRs(?:::|\.)(\w+)/).flatten }

    it "has only public modules" do
      modules = sources.values.flat_map { |text| text.scan(/^  (?:class|module) (\w+)/).flatten }

      expect(modules - public_names).to be_empty
    end

    it "has something public in every file" do
      defined_names = sources.transform_values { |text| text.scan(/^ +(?:class |module |def (?:self\.)?)?(\w+)/).flatten }
      private_files = defined_names.reject { |_file, names| names.intersect?(public_names) }.keys

      expect(private_files).to be_empty
    end
  end

  describe "of the parts of lib/" do
    let(:library) { Layout::Library.new }

    it "loads every file" do
      expect(library.parts.keys).to match_array(Dir.glob("#{Layout::LIB}/**/*.rb"))
    end

    it "has no part name a constant of a later one" do
      expect(library.later_constants).to be_empty
    end

    it "has no part call a method that only a later one defines" do
      expect(library.first_definitions.values_at("variable_names", "load_tensors")).to all(be_positive)
      expect(library.later_methods).to be_empty
    end

    it "has layers and the trainer name nothing private of the rest" do
      sources = library.parts.keys.map { |file| Layout.read(file) }
      marked = sources.flat_map { |text| text.scan(/# @api private\n  (?:class|module) (\w+)/).flatten }
      their_own = ["Training", *TensorStreamRs::Training.constants.map(&:name)]
      # Event files are protocol buffers, whose encoder knows nothing of the rest.
      hidden = marked + %w[Native Ops] - their_own - ["Protobuf"]
      their_files = "lib/tensor_stream_rs/{layers,train,tensor_board}{*.rb,*/*.rb}"

      expect(hidden).to include("Inference", "Literals")
      expect(Layout.files_matching(their_files, /(?<![:\w])(#{hidden.join("|")})(::|\.)[A-Za-z]/)).to be_empty
    end
  end

  describe "of the changes to TensorStream" do
    let(:host_modules) do
      named = Layout.modules.select { |owner| Layout.name_of(owner)&.match?(/\ATensorStream(::|\z)/) }
      named + named.map(&:singleton_class)
    end

    # This gem's modules among the ancestors. Those that bind arguments have no names, so they are left out.
    def ours_in(host)
      host.ancestors.select { |owner| !owner.is_a?(Class) && Layout.name_of(owner)&.start_with?("TensorStreamRs::") }
    end

    # Each method for which one of this gem's modules calls another with `super`.
    def patched_twice(host)
      ours = ours_in(host)
      methods = host.ancestors.to_h { |owner| [owner, Layout.own_methods(owner)] }
      ours.flat_map(&methods).uniq.flat_map do |name|
        definers = host.ancestors.select { |owner| methods[owner].include?(name) }
        stacked = definers.each_cons(2).select { |pair| (pair - ours).empty? }
        stacked.map { |outer, inner| "#{name}: #{outer} and #{inner}" }
      end
    end

    it "makes them all in patches/list.rb, but for two new classes" do
      script = File.join(__dir__, "layout/host_changes.rb")
      changes, _status = Open3.capture2e(RbConfig.ruby, "-I#{Layout::ROOT}/lib", script)

      expect(changes.lines(chomp: true)).to contain_exactly(
        "TensorStream::Evaluator::RustEvaluator",
        "TensorStream::Train::AdamWOptimizer"
      )
    end

    it "takes every module from patches/, but for the families of added functions" do
      modules = host_modules.flat_map { |host| ours_in(host) }.uniq
      outside = modules.reject { |owner| Object.const_source_location(owner.name).first.include?("_rs/patches/") }

      expect(outside.map(&:name)).to include("TensorStreamRs::Ops::Activations")
      expect(outside.map(&:name)).to all(match(/\ATensorStreamRs::Ops::\w+\z/))
    end

    it "replaces none of its functions from ops/" do
      replaced = host_modules.flat_map do |host|
        families = ours_in(host).select { |owner| owner.name.start_with?("TensorStreamRs::Ops::") }
        theirs = host.ancestors.select { |owner| Layout.name_of(owner)&.start_with?("TensorStream::") }
        families.flat_map(&:instance_methods) & theirs.flat_map { |owner| owner.instance_methods(false) }
      end

      expect(replaced).to be_empty
    end

    it "patches no method twice" do
      expect(host_modules).to include(TensorStream::Operation, TensorStream.singleton_class)
      expect(host_modules.flat_map { |host| patched_twice(host) }.uniq).to be_empty
    end
  end
end

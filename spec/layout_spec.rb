# frozen_string_literal: true

require "ripper"

RSpec.describe "the layout" do
  root = File.expand_path("..", __dir__)
  lib = File.join(root, "lib/tensor_stream_rs")

  define_method(:read) { |file| File.read(File.expand_path(file, root), encoding: "UTF-8") }
  define_method(:files_with) { |glob, pattern| Dir.glob(glob, base: root).select { |file| read(file).match?(pattern) } }

  it "has each folder of the engine import only those above it" do
    layers = read("src/lib.rs").scan(/^pub mod (\w+);/).flatten
    expect(layers).to start_with("error", "system", "tensor")
    layers.each_cons(2).with_index(1) do |(layer, _), position|
      expect(files_with("src/#{layer}/**/*.rs", /crate::\{?(#{layers.drop(position).join("|")})\b/)).to be_empty
    end
  end

  it "has only what is public at the top of lib/" do
    pinned = read("spec/fixtures/public_api.txt").scan(/^(?:TensorStreamRs|TensorStream::Evaluator)(?:::|\.)(\w+)/).flatten
    files = Dir.glob("*.rb", base: lib).to_h { |file| [file, read("#{lib}/#{file}")] }
    modules = files.transform_values { |text| text.scan(/^  (?:class|module) (\w+)/).flatten - ["Evaluator"] - pinned }
    expect(modules.reject { |_, names| names.empty? }).to be_empty
    expect(files.reject { |_, text| text.scan(/^ +(?:class |module |def (?:self\.)?)?(\w+)/).flatten.intersect?(pinned) }.keys).to be_empty
  end

  describe "of lib/" do
    # Each file's part, which is its line in the load list.
    let(:parts) do
      read("lib/tensor_stream_rs.rb")[/^%w\[\n(.*?)^\]/m, 1].lines.each_with_index.flat_map do |line, part|
        Dir.glob(line.split.map { |pattern| "#{pattern}.rb" }, base: lib).map { |file| [File.join(lib, file), part] }
      end.uniq(&:first).to_h.then { |loaded| loaded.merge(loaded_on_first_use.to_h { |file| [file, loaded.values.max] }) }
    end
    let(:loaded_on_first_use) { [TensorStreamRs::Exchange, TensorStreamRs::Distributed, TensorStreamRs::Layers, TensorStreamRs::Trainer].then { $LOADED_FEATURES.select { |file| file.start_with?(lib) && file.match?(%r{_rs/(exchange|distributed|layers|train|tensor_board)[^.]*[.]rb\z}) } } }
    let(:modules) { ObjectSpace.each_object(Module).select { |owner| name_of(owner) }.flat_map { |owner| [owner, owner.singleton_class] } }

    def name_of(owner) = Module.instance_method(:name).bind_call(owner)

    def own_methods(owner) = owner.instance_methods(false) | owner.private_instance_methods(false)

    def subtrees(tree) = tree.is_a?(Array) ? [tree, *tree.flat_map { |branch| subtrees(branch) }] : []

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

    # What the files use of later parts. The block gives the name that a piece of syntax uses, and the part that has it.
    def forward_uses
      parts.flat_map do |file, part|
        subtrees(Ripper.sexp(read(file))).filter_map do |tree|
          name, home = yield tree
          "#{File.basename(file)} uses #{name}" if home && home > part
        end
      end.uniq
    end

    it "loads every file" do
      expect(parts.keys).to match_array(Dir.glob("**/*.rb", base: lib).map { |file| File.join(lib, file) })
    end

    it "has no part name a constant of a later one" do
      uses = forward_uses do |tree|
        path = constant_path(tree) or next
        next if path.start_with?("TensorStream::Ops::") # A patch replaces some of TensorStream's own constants.

        [path, parts[TensorStreamRs.const_source_location(path)&.first]]
      rescue NameError
        nil # It is nested in the file's own module.
      end
      expect(uses).to be_empty
    end

    it "has layers and the trainer name nothing private of the rest" do
      hidden = Dir.glob("#{lib}/**/*.rb").flat_map { |file| read(file).scan(/# @api private\n  (?:class|module) (\w+)/) }.flatten + ["Native", "Ops"] - ["Training", *TensorStreamRs::Trainer && TensorStreamRs::Training.constants.map(&:name)]
      expect(hidden).to include("Inference", "Literals")
      expect(files_with("lib/tensor_stream_rs/{layers,train,tensor_board}{*.rb,*/*.rb}", /(?<![:\w])(#{hidden.join("|")})(::|\.)[A-Za-z]/)).to be_empty
    end

    it "has no part call a method that only a later one defines" do
      # Other gems, such as RSpec, define many names that the library cannot be calling.
      given = [Gem.loaded_specs.fetch("tensor_stream").full_gem_path, RbConfig::CONFIG.fetch("rubylibdir"), "<internal:"]
      homes = {}
      modules.flat_map(&:ancestors).uniq.each do |owner|
        own_methods(owner).each do |name|
          method = owner.instance_method(name)
          # A wrapper hides the method that it wraps.
          method = method.super_method while method && method.owner != owner
          file = method&.source_location&.first
          home = (file.nil? || file.start_with?(*given)) ? 0 : parts[file]
          homes[name.to_s] = [homes[name.to_s], home].compact.min
        end
      end
      expect(homes.values_at("variable_names", "load_tensors")).to all(be_positive)
      expect(forward_uses { |tree| method_called(tree)&.then { |name| [name, homes[name]] } }).to be_empty
    end

    # The modules that bind arguments have no names, and stand in front of any wrapper.
    def wrapper?(owner) = !owner.is_a?(Class) && name_of(owner)&.start_with?("TensorStreamRs::")

    it "wraps no method of TensorStream twice" do
      chains = modules.map(&:ancestors).select { |chain| chain.count { |owner| wrapper?(owner) } > 1 }
      expect(chains).to include(TensorStream::Operation.ancestors, TensorStream.singleton_class.ancestors)
      stacked = chains.flat_map do |chain|
        names = chain.to_h { |owner| [owner, own_methods(owner)] }
        chain.select { |owner| wrapper?(owner) }.flat_map(&names).uniq.flat_map do |name|
          pairs = chain.select { |owner| names[owner].include?(name) }.each_cons(2)
          pairs.select { |pair| pair.all? { |owner| wrapper?(owner) } }.map { |pair| "#{name}: #{pair.join(" and ")}" }
        end
      end
      expect(stacked.uniq).to be_empty
    end

    it "adds state to each class of TensorStream with one module" do
      %i[Graph Tensor Operation Variable VariableScope].each do |name|
        host = TensorStream.const_get(name)
        prepended = host.ancestors.take_while { |owner| owner != host }.select { |owner| wrapper?(owner) }
        expect(prepended.map { |owner| Object.const_source_location(owner.name).first }.grep(%r{/tensor_stream_rs/graph/}).size).to be(1), name.to_s
      end
    end
  end
end

# frozen_string_literal: true

RSpec.describe "Checkpoints" do
  include Graphs

  include_context "with files"

  let(:session) { tf.session }
  # A value of each type that TensorStream 1.0.9 can save. The fixtures hold these.
  let(:host_values) do
    {
      float32: [[1.5, -2.0], [0.25, 4.0]], float64: 0.1, int32: [-1, -2**31], uint32: [2**32 - 1], int64: [-2**40],
      boolean: [true, false], string: [["é", "true"]]
    }
  end
  let(:all_values) do
    host_values.merge(
      float16: [0.5], int8: [-128], uint8: [255], int16: [-2**15], uint16: [2**16 - 1], uint64: [2**64 - 1]
    )
  end

  def saver(...) = TensorStream::Train::Saver.new(...)

  # A variable for each type, named after it.
  def declare(values)
    values.map { |dtype, value| tf.variable(TensorStreamRs::Tensor.new(value, dtype:), name: dtype.to_s) }
  end

  def new_graph = TensorStream::Graph.create_default

  def folder_contents = Dir.children(folder).to_h { |name| [name, File.binread(scratch(name))] }

  def raise_format_error_naming(path) = raise_error(TensorStreamRs::FormatError, a_string_including(path))

  %i[yaml safetensors].each do |format|
    context "as #{format}" do
      [
        %i[ruby_evaluator rust_evaluator ruby],
        %i[rust_evaluator ruby_evaluator tensorflow]
      ].each do |writer, reader, numerics|
        it "lets the #{reader} restore every type that the #{writer} saved, under :#{numerics} numerics", numerics: do
          declare(all_values)
          saver.save(started(writer), folder, format:)
          new_graph
          variables = declare(all_values)

          saver.restore(tf.session(reader), folder)

          expect(variables.map { |variable| tf.session(reader).run(variable) }).to eql(all_values.values)
        end
      end

      %w[0.1.0 0.2.0].each do |version|
        it "opens what version #{version} wrote" do
          variables = declare(all_values)

          saver.restore(session, fixture("checkpoints/#{version}_#{format}"))

          expect(variables.map(&:read_value)).to eql(all_values.values)
        end
      end

      {"bytes that are not text" => ["\xff\0".b, "other"], "false" => [false, true]}.each do |kind, (value, other)|
        it "keeps #{kind}" do
          variable = tf.variable(value)
          saver.save(started, folder, format:)
          session.run(variable.assign(other))

          saver.restore(session, folder)

          expect(variable.read_value).to eq(value)
        end
      end

      it "keeps all the axes of an empty variable" do
        variable = tf.variable(TensorStreamRs::Tensor.new(shape: [0, 3]))
        saver.save(started, folder, format:)

        saver.restore(session, folder)

        expect(session.run(variable, as: :tensor).shape).to eq([0, 3])
      end

      {float64: 0.1, int64: -3}.each do |dtype, value|
        it "converts #{dtype} to a float32 variable under today's numerics", numerics: :tensorflow do
          tf.get_default_graph.numerics = :ruby
          tf.variable(value, dtype:, name: "a")
          saver.save(started, folder, format:)
          new_graph
          variable = tf.variable(0.0, name: "a")

          saver.restore(session, folder)

          expect(session.run(variable, as: :tensor)).to eq(TensorStreamRs::Tensor.new(value, dtype: :float32))
        end
      end

      it "restores a subset, leaves the rest, and keeps the collection" do
        left = tf.variable(1.0)
        restored = tf.variable(2.0)
        saver.save(started, folder, format:)
        unsaved = tf.variable(3.0)
        session.run([left.assign(5.0), restored.assign(6.0), unsaved.initializer])

        saver([restored, unsaved]).restore(session, folder, strict: false)

        variables = tf.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)
        expect(variables.map(&:read_value)).to eq([5.0, 2.0, 3.0])
      end

      it "names a data file that is cut anywhere, and changes nothing" do
        numbers = tf.variable([1.0, 2.0])
        tf.variable("text")
        restorer = saver
        restorer.save(started, folder, format:)
        session.run(numbers.assign([5.0, 6.0]))
        data_file = Dir[scratch("model-*")].first
        whole = File.binread(data_file).delete_suffix("\n")

        whole.bytesize.times do |length|
          File.binwrite(data_file, whole[0, length])
          expect { restorer.restore(session, folder) }.to raise_format_error_naming(data_file)
        end
        expect(numbers.read_value).to eq([5.0, 6.0])
      end

      {"the same step" => 1, "a later step" => 2}.each do |which, global_step|
        it "leaves the folder as it was when a save of #{which} fails" do
          tf.variable(1.0)
          saver.save(started, folder, format:, global_step: 1)
          before = folder_contents
          tf.variable(2.0, name: "late")

          expect { saver.save(session, folder, format:, global_step:) }
            .to raise_execution_error(/late.*not initialized/)
          expect(folder_contents).to eq(before)
        end
      end

      it "can be frozen, with a large initial value and a large constant" do
        twos = tf.variable(TensorStreamRs::Tensor.new(shape: [5000]) { 2 })
        tf.reduce_sum(twos * tf.constant([3.0] * 5000), name: "total")
        saver.save(started, folder, format:)

        TensorStream::Freezer.new.convert(session, folder, scratch("frozen.yaml"))

        frozen = TensorStream::YamlLoader.new(new_graph).load_from_file(scratch("frozen.yaml"))
        expect(session.run(frozen["total"])).to eq(30_000)
      end
    end
  end

  describe "of TensorStream 1.0.9" do
    let(:host_folder) { fixture("checkpoints/tensor_stream_1.0.9") }

    # The shape and the inflated bytes of each of these variables.
    def packed(folder, names)
      records = YAML.safe_load_file(File.join(folder, "model-7-.ckpt")).fetch("variables")
      records.slice(*names).transform_values do |record|
        [record["shape"], Zlib.inflate(record["data"].unpack1("m"))]
      end
    end

    it "open" do
      variables = declare(host_values)
      empty = tf.variable([], name: "empty")
      # TensorStream declared this one float32.
      retyped = tf.variable(tf.constant([0, 0]), name: "retyped")

      saver.restore(session, host_folder)

      expect(variables.map(&:read_value)).to eql(host_values.values)
      expect(empty.read_value).to eq([])
      expect(retyped.read_value).to eql([3, -4])
    end

    it "have the same bytes as ours for numbers and booleans" do
      names = declare(host_values.except(:string)).map(&:name)

      saver.save(started, folder, global_step: 7)

      expect(packed(folder, names).keys).to eq(names)
      expect(packed(folder, names)).to eq(packed(host_folder, names))
    end

    it "have the same meta file as ours" do
      tf.variable(1.0)

      saver.save(started, folder, global_step: 7)

      expect(File.read(scratch("model.meta"))).to eq(File.read(File.join(host_folder, "model.meta")))
    end
  end

  describe "a save's step" do
    let!(:step) { tf.variable(3, name: "step") }

    def files_saved_at(global_step)
      saver.save(started, folder, global_step:, write_meta_graph: false)
      Dir.children(folder) - ["model.meta"]
    end

    it "may be a number" do
      expect(files_saved_at(1)).to eq(["model-1-.ckpt"])
    end

    it "may be a tensor" do
      expect(files_saved_at(step - 1)).to eq(["model-2-.ckpt"])
    end

    it "may be a variable" do
      expect(files_saved_at(step)).to eq(["model-3-.ckpt"])
    end

    it "may be a variable's name" do
      expect(files_saved_at("step")).to eq(["model-3-.ckpt"])
    end

    it "may not be a vector" do
      expect { files_saved_at(tf.constant([1, 2])) }.to raise_value_error(/one number/)
    end
  end

  it "refuses a format that it does not have" do
    tf.variable(1.0)

    expect { saver.save(started, folder, format: :zip) }.to raise_value_error(/format must be/)
  end

  it "restores the last save, whatever its format" do
    variable = tf.variable(0.0)

    %i[yaml safetensors yaml safetensors].each_with_index do |format, round|
      session.run(variable.assign(round))
      saver.save(session, folder, format:)
      session.run(variable.assign(-1))
      saver.restore(session, folder)

      expect(variable.read_value).to eq(round)
    end
  end

  it "notices any flipped bit that would change what a safetensors checkpoint restores" do
    variables = [
      tf.variable([1.5, 2.0], name: "a"),
      tf.variable([[3, 4]], dtype: :int32, name: "b"),
      tf.variable("text", name: "c")
    ]
    restorer = saver
    restorer.save(started, folder, format: :safetensors, write_meta_graph: false)
    whole = File.binread(scratch("model-.safetensors"))
    clear = variables.zip([[0.0, 0.0], [[0, 0]], ""]).map { |variable, zero| variable.assign(zero) }

    restored = (0...whole.size * 8).filter_map do |bit|
      scratch("model-.safetensors", with_flipped_bit(whole, bit))
      session.run(clear)
      restorer.restore(session, folder)
      variables.map(&:read_value)
    rescue TensorStreamRs::FormatError
      nil
    end

    # A flip in the checksum's own key leaves a file that is whole, and looks like an older one.
    expect(restored.uniq).to eq([[[1.5, 2.0], [[3, 4]], "text"]])
  end

  describe "a damaged meta file" do
    {
      "is empty" => "",
      "is cut short" => "{",
      "is a list" => "[]",
      "is not text" => "\xff",
      "has no step" => "{}",
      "has a path as its step" => '{"gs":"../x"}',
      "names a step that is missing" => '{"gs":1}',
      "names an unknown format" => '{"gs":null,"format":"zip"}'
    }.each do |fault, text|
      it "is named in the error if it #{fault}" do
        tf.variable(1.0)
        path = scratch("model.meta", text)

        expect { saver.restore(session, folder) }.to raise_format_error_naming(path)
      end
    end
  end

  describe "a YAML data file" do
    let!(:variable) { tf.variable([1.0], name: "a") }

    before { scratch("model.meta", '{"gs":null}') }

    def with_record(changes)
      record = {"shape" => [1], "data" => [Zlib.deflate([2.5].pack("e"))].pack("m0")}
      scratch("model-.ckpt", {"variables" => {"a" => record.merge(changes)}}.to_yaml)
    end

    it "is restored if nothing is changed" do
      with_record({})

      saver.restore(session, folder)

      expect(variable.read_value).to eq([2.5])
    end

    {
      "has less data than its shape" => {"shape" => [2]},
      "has a length beyond 64 bits" => {"shape" => [2**70]},
      "has text as a length" => {"shape" => ["1"]},
      "has an unknown type" => {"dtype" => "float128"},
      "calls numbers strings" => {"dtype" => "string"},
      "has data that is not deflated" => {"data" => "AAAA"},
      "has data that is not Base64" => {"data" => "?"}
    }.each do |fault, changes|
      it "is named in the error if a record #{fault}" do
        path = with_record(changes)

        expect { saver.restore(session, folder) }.to raise_format_error_naming(path)
      end
    end

    {"asks for a Ruby object" => "--- !ruby/object:Object {}", "is not text" => "\xff"}.each do |fault, text|
      it "is named in the error if it #{fault}" do
        path = scratch("model-.ckpt", text)

        expect { saver.restore(session, folder) }.to raise_format_error_naming(path)
      end
    end
  end

  describe "the graph of a safetensors checkpoint" do
    before do
      tf.variable(tf.constant(0.5, shape: [100, 100], name: "initial"), name: "table")
      saver.save(started, folder, format: :safetensors)
    end

    it "leaves out a large initial value" do
      expect(File.size(scratch("model.yaml"))).to be < 5000
    end

    it "has a placeholder of the same shape in its place" do
      stand_in = TensorStream::YamlLoader.new(new_graph).load_from_file(scratch("model.yaml"))["initial"]

      expect(stand_in.operation).to eq(:placeholder)
      expect(stand_in.shape.shape).to eq([100, 100])
    end
  end
end

# frozen_string_literal: true

RSpec.describe "Checkpoints" do
  include_context "with files"

  let(:ts) { TensorStream }
  let(:session) { ts.session }
  let(:values) do
    {
      float32: [[1.5, -2.0], [0.25, 4.0]], float64: 0.1, int32: [-1, -2**31], uint32: [2**32 - 1], int64: [-2**40],
      boolean: [true, false], string: [["é", "true"]]
    }
  end
  let(:more_values) { values.merge(float16: [0.5], int8: [-128], uint8: [255], int16: [-2**15], uint16: [2**16 - 1], uint64: [2**64 - 1]) }

  around do |example|
    before = TensorStreamRs.numerics
    example.run
  ensure
    TensorStreamRs.numerics = before
  end

  def saver(...) = TensorStream::Train::Saver.new(...)

  def declare(values) = values.map { |dtype, value| ts.variable(TensorStreamRs::Tensor.new(value, dtype:), name: dtype.to_s) }

  def start = session.run(ts.global_variables_initializer)

  def start_again = TensorStream::Graph.create_default

  def contents = Dir.children(folder).to_h { |name| [name, File.binread(scratch(name))] }

  %i[yaml safetensors].each do |format|
    context "as #{format}" do
      let(:data_file) { Dir[scratch("model-*")].first }

      %i[ruby_evaluator rust_evaluator].permutation.zip(%i[ruby tensorflow]).each do |(writer, reader), numerics|
        it "lets the #{reader} restore every type that the #{writer} saved, under #{numerics} numerics" do
          TensorStreamRs.numerics = numerics
          declare(more_values)
          ts.session(writer).run(ts.global_variables_initializer)
          saver.save(ts.session(writer), folder, format:)
          start_again
          variables = declare(more_values)
          saver.restore(ts.session(reader), folder)
          expect(variables.map { |variable| ts.session(reader).run(variable) }).to eql(more_values.values)
        end
      end

      %w[0.1.0 0.2.0].each do |version|
        it "opens what version #{version} wrote" do
          variables = declare(more_values)
          saver.restore(session, fixture("checkpoints/#{version}_#{format}"))
          expect(variables.map(&:read_value)).to eql(more_values.values)
        end
      end

      it "keeps bytes, false and the shape of an empty variable" do
        variables = [ts.variable("\xff\0".b), ts.variable(false), ts.variable(TensorStreamRs::Tensor.new(shape: [0, 3]))]
        start
        saver.save(session, folder, format:)
        session.run([variables[0].assign("other"), variables[1].assign(true)])
        saver.restore(session, folder)
        expect(variables.map(&:read_value)).to eq(["\xff\0".b, false, []])
        expect(session.run(variables.last, as: :tensor).shape).to eq([0, 3])
      end

      it "converts to the variable's type and to today's numerics" do
        TensorStreamRs.numerics = :ruby
        [[0.1, :float64], [-3, :int64]].zip(%w[a b]) { |(value, dtype), name| ts.variable(value, dtype:, name:) }
        start
        saver.save(session, folder, format:)
        start_again
        TensorStreamRs.numerics = :tensorflow
        variables = %w[a b].map { |name| ts.variable(0.0, name:) }
        saver.restore(session, folder)
        expect(variables.map { |variable| session.run(variable, as: :tensor) }).to eq([0.1, -3.0].map { |value| TensorStreamRs::Tensor.new(value) })
      end

      it "restores a subset, leaves the rest, and keeps the collection" do
        a, b = ts.variable(1.0), ts.variable(2.0)
        start
        saver.save(session, folder, format:)
        later = ts.variable(3.0)
        session.run([a.assign(5.0), b.assign(6.0), later.initializer])
        saver([b, later]).restore(session, folder, strict: false)
        expect(ts.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).map(&:read_value)).to eq([5.0, 2.0, 3.0])
      end

      it "names a data file that is cut anywhere, and changes nothing" do
        a, = ts.variable([1.0, 2.0]), ts.variable("text")
        start
        (restorer = saver).save(session, folder, format:)
        session.run(a.assign([5.0, 6.0]))
        whole = File.binread(data_file).delete_suffix("\n")
        whole.bytesize.times do |length|
          File.binwrite(data_file, whole[0, length])
          expect { restorer.restore(session, folder) }.to raise_error(TensorStreamRs::FormatError, a_string_including(data_file))
        end
        expect(a.read_value).to eq([5.0, 6.0])
      end

      it "leaves the folder as it was when a save fails" do
        ts.variable(1.0)
        start
        saver.save(session, folder, format:, global_step: 1)
        ts.variable(2.0, name: "late")
        [1, 2].each do |global_step|
          expect { expect { saver.save(session, folder, format:, global_step:) }.to raise_error(TensorStream::Evaluator::EvaluatorExcecutionException, /late.*not initialized/) }
            .not_to change { contents }
        end
      end

      it "can be frozen" do
        ts.reduce_sum(ts.variable(TensorStreamRs::Tensor.new(shape: [5000]) { 2 }) * ts.constant([3.0] * 5000), name: "total")
        start
        saver.save(session, folder, format:)
        TensorStream::Freezer.new.convert(session, folder, scratch("frozen.yaml"))
        expect(session.run(TensorStream::YamlLoader.new(start_again).load_from_file(scratch("frozen.yaml"))["total"])).to eq(30_000)
      end
    end
  end

  it "opens what TensorStream 1.0.9 wrote" do
    variables = declare(values) + [ts.variable([], name: "empty"), ts.variable(ts.constant([0, 0]), name: "retyped")]
    saver.restore(session, fixture("checkpoints/tensor_stream_1.0.9"))
    expect(variables.map(&:read_value)).to eql([*values.values, [], [3, -4]])
  end

  it "packs numbers and booleans just as TensorStream 1.0.9 does" do
    declare(values.except(:string))
    start
    saver.save(session, folder, global_step: 7)
    ours, theirs = [folder, fixture("checkpoints/tensor_stream_1.0.9")].map do |path|
      records = YAML.safe_load_file(File.join(path, "model-7-.ckpt"))["variables"].slice(*values.except(:string).keys.map(&:to_s))
      [File.read(File.join(path, "model.meta")), records.transform_values { |record| [record["shape"], Zlib.inflate(record["data"].unpack1("m"))] }]
    end
    expect(ours).to eq(theirs)
  end

  it "takes the step from a number, a tensor or a name" do
    step = ts.variable(3, name: "step")
    start
    [1, step - 1, step, "step"].each { |global_step| saver.save(session, folder, global_step:, write_meta_graph: false) }
    expect(contents.keys).to contain_exactly("model-1-.ckpt", "model-2-.ckpt", "model-3-.ckpt", "model.meta")
    expect { saver.save(session, folder, global_step: ts.constant([1, 2])) }.to raise_error(TensorStream::ValueError, /one number/)
    expect { saver.save(session, folder, format: :zip) }.to raise_error(TensorStream::ValueError, /format must be/)
  end

  it "restores the last save, whatever its format" do
    variable = ts.variable(0.0)
    %i[yaml safetensors yaml safetensors].each_with_index do |format, round|
      session.run(variable.assign(round))
      saver.save(session, folder, format:)
      session.run(variable.assign(-1))
      saver.restore(session, folder)
      expect(variable.read_value).to eq(round)
    end
  end

  it "notices any flipped bit that would change what a safetensors checkpoint restores" do
    variables = [ts.variable([1.5, 2.0], name: "a"), ts.variable([[3, 4]], dtype: :int32, name: "b"), ts.variable("text", name: "c")]
    start
    (restorer = saver).save(session, folder, format: :safetensors, write_meta_graph: false)
    whole = File.binread(scratch("model-.safetensors"))
    clear = variables.zip([[0.0, 0.0], [[0, 0]], ""]).map { |variable, zero| variable.assign(zero) }
    restored = (0...whole.size * 8).filter_map do |bit|
      scratch("model-.safetensors", whole.dup.tap { |bytes| bytes.setbyte(bit / 8, bytes.getbyte(bit / 8) ^ (1 << bit % 8)) })
      session.run(clear)
      restorer.restore(session, folder)
      variables.map(&:read_value)
    rescue TensorStreamRs::FormatError
      nil
    end
    # A flip in the checksum's own key leaves a file that is whole, and looks like an older one.
    expect(restored.uniq).to eq([[[1.5, 2.0], [[3, 4]], "text"]])
  end

  it "names a damaged meta file" do
    ts.variable(1.0)
    ["", "{", "[]", "{}", "\xff", '{"gs":"../x"}', '{"gs":1}', '{"gs":null,"format":"zip"}'].each do |text|
      path = scratch("model.meta", text)
      expect { saver.restore(session, folder) }.to raise_error(TensorStreamRs::FormatError, a_string_including(path))
    end
  end

  it "names a data file that disagrees with itself" do
    ts.variable([1.0], name: "a")
    scratch("model.meta", '{"gs":null}')
    record = {"shape" => [1], "data" => [Zlib.deflate("abcd")].pack("m0")}
    changes = [{"shape" => [2]}, {"shape" => [2**70]}, {"shape" => ["1"]}, {"dtype" => "float128"}, {"dtype" => "string"}, {"data" => "AAAA"}, {"data" => "?"}]
    (changes.map { |change| {"variables" => {"a" => record.merge(change)}}.to_yaml } + ["--- !ruby/object:Object {}", "\xff"]).each do |text|
      path = scratch("model-.ckpt", text)
      expect { saver.restore(session, folder) }.to raise_error(TensorStreamRs::FormatError, a_string_including(path))
    end
  end

  it "leaves a large initial value out of a quick checkpoint's graph" do
    ts.variable(ts.constant(0.5, shape: [100, 100], name: "initial"), name: "table")
    start
    saver.save(session, folder, format: :safetensors)
    expect(File.size(scratch("model.yaml"))).to be < 5000
    loaded = TensorStream::YamlLoader.new(start_again).load_from_file(scratch("model.yaml"))
    expect([loaded["initial"].operation, loaded["initial"].shape.shape]).to eq([:placeholder, [100, 100]])
  end
end

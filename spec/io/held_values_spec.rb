# frozen_string_literal: true

require "json"
require "open3"
require_relative "../fixtures/checkpoints/held_values"

RSpec.describe "values that a variable's declared type cannot hold" do
  include Graphs

  include_context "with files"

  let(:session) { tf.session }

  def saver = TensorStream::Train::Saver.new

  def store = TensorStreamRs::Variables.of(tf.get_default_graph)

  def tensor(values, dtype) = TensorStreamRs::Tensor.new(values, dtype:)

  def new_graph = TensorStream::Graph.create_default

  # Unlike `==`, this tells -0.0 from 0.0, and finds a NaN equal to itself.
  def bits(tensor) = {dtype: tensor.dtype, shape: tensor.shape, bytes: tensor.to_binary}

  def frozen_graph
    TensorStream::Freezer.new.convert(session, folder, scratch("frozen.yaml"))
    TensorStream::YamlLoader.new(new_graph).load_from_file(scratch("frozen.yaml"))
  end

  %i[yaml safetensors].each do |format|
    context "in #{format}" do
      it "gives back the doubles that the session held" do
        variable = tf.variable([1_700_000_001.0, 0.1, 1e39])
        saver.save(started, folder, format:)
        variable.load([0.0, 0.0, 0.0])

        saver.restore(session, folder)
        expect(session.run(variable)).to eq([1_700_000_001.0, 0.1, 1e39])
      end

      HeldValuesFixture::ROWS.each do |row|
        it "gives a fresh #{row.declared} variable its #{row.held} #{row.values}, bit for bit" do
          row.declare
          store.replace({row.name => row.tensor})
          saver.save(session, folder, format:)
          new_graph
          row.declare

          saver.restore(session, folder)
          expect(bits(store.tensor(row.name))).to eq(bits(row.tensor))
        end
      end

      it "opens the first files that kept such values" do
        HeldValuesFixture::ROWS.each(&:declare)
        saver.restore(session, fixture("checkpoints/held_values_#{format}"))

        HeldValuesFixture::ROWS.each { |row| expect(bits(store.tensor(row.name))).to eq(bits(row.tensor)) }
      end

      it "keeps the Integers of a variable that began as an Array of them" do
        tf.variable([1, 2**24 + 1], name: "counts")
        saver.save(started, folder, format:)
        new_graph
        counts = tf.variable([0, 0], name: "counts")

        saver.restore(session, folder)
        expect(session.run(counts)).to eql([1, 2**24 + 1])
      end

      it "makes floats of them for a variable that began as floats" do
        tf.variable([1, 3], name: "w")
        saver.save(started, folder, format:)
        new_graph
        w = tf.variable([0.0, 0.0], name: "w")

        saver.restore(session, folder)
        expect(w.read_value).to eql([1.0, 3.0])
      end

      it "keeps every string and its encoding" do
        like_yaml = ["0x_", "1e3", ":a", "", "a\n\n"]
        encodings = ["é", "\xff", "abc".b, "é".encode("ISO-8859-1"), "é".encode("UTF-16LE")]
        texts = like_yaml + encodings
        variables = texts.map { |text| tf.variable(tensor(text, :string)) }
        saver.save(started, folder, format:, write_meta_graph: false)
        store.clear

        saver.restore(session, folder)
        expect(variables.map(&:read_value)).to eq(texts)
        expect(variables.map { |variable| variable.read_value.encoding }).to eq(texts.map(&:encoding))
      end

      it "freezes them as they are" do
        HeldValuesFixture.fill
        nodes = tf.trainable_variables.to_h { |variable| [variable.name, variable.op.name] }
        saver.save(session, folder, format:)
        graph = frozen_graph

        HeldValuesFixture::ROWS.each do |row|
          # As text, since NaN equals nothing and -0.0 equals 0.0.
          expect(session.run(graph[nodes.fetch(row.name)]).inspect).to eq(row.values.inspect)
        end
      end

      it "freezes a model that computes what the session did" do
        tf.identity(tf.variable([1, 3]) / tf.variable([2, 2]), name: "halves")
        expect(started.run("halves")).to eql([0, 1])
        saver.save(session, folder, format:)

        expect(session.run(frozen_graph["halves"])).to eql([0, 1])
      end

      unfitting = %w[fraction not_finite large pixels unsigned negative]
      HeldValuesFixture::ROWS.select { |row| unfitting.include?(row.name) }.each do |row|
        it "refuses #{row.values} for #{row.declared} under :tensorflow numerics", numerics: :tensorflow do
          row.declare
          expect { saver.restore(session, fixture("checkpoints/held_values_#{format}")) }
            .to raise_value_error(/variable #{row.name} from .*its type is #{row.declared}, which cannot hold/)
        end
      end

      it "refuses a double that float32 would make infinite under :tensorflow numerics", numerics: :tensorflow do
        tf.get_variable("doubles", shape: [5])
        expect { saver.restore(session, fixture("checkpoints/held_values_#{format}")) }
          .to raise_value_error(/cannot hold/)
      end

      it "converts what fits under :tensorflow numerics", numerics: :tensorflow do
        %w[whole_floats small].each { |name| tf.get_variable(name, dtype: :int32, shape: [2]) }
        saver.restore(session, fixture("checkpoints/held_values_#{format}"))

        expect(store.tensor("whole_floats")).to eq(tensor([3, -4], :int32))
        expect(store.tensor("small")).to eq(tensor([1, -1], :int32))
      end
    end
  end

  describe "a YAML checkpoint" do
    let(:data_file) { scratch("model-.ckpt") }

    def records = YAML.safe_load_file(data_file).fetch("variables")

    it "is still read by TensorStream alone, in the declared types" do
      tf.variable([0.1, 1_700_000_001.0], name: "doubles")
      tf.variable([0.5], name: "short_doubles")
      tf.variable(7, name: "count")
      saver.save(started, folder)

      output, errors, status = Open3.capture3(RbConfig.ruby, fixture("checkpoints/restore_without_gem.rb"), folder)

      expect(status).to be_success, errors
      expect(JSON.parse(output)).to eq(
        "doubles" => [0.10000000149011612, 1_700_000_000.0],
        "short_doubles" => [0.5],
        "count" => 7
      )
    end

    it "holds a second copy only of values that the declared type would change" do
      HeldValuesFixture.fill
      saver.save(session, folder)

      held_once = records.reject { |_, record| record.key?("held_data") }
      expect(held_once.keys).to eq(%w[short_doubles whole_floats small unsigned negative])
    end

    it "never falls back on the rounded values when a bit is flipped" do
      variable = tf.variable([0.1, 0.2], name: "a")
      restorer = saver
      restorer.save(started, folder, write_meta_graph: false)
      whole = File.binread(data_file)
      damaged = Array.new(whole.size * 8) { |bit| with_flipped_bit(whole, bit) }

      restored = [whole, *damaged].filter_map do |bytes|
        File.binwrite(data_file, bytes)
        variable.load([0.0, 0.0])
        restorer.restore(session, folder)
        variable.read_value
      rescue TensorStreamRs::FormatError, TensorStream::ValueError
        nil
      end

      expect(restored.uniq).to eq([[0.1, 0.2]])
    end

    it "is refused if it is cut anywhere" do
      tf.variable([0.1, 0.2])
      restorer = saver
      restorer.save(started, folder, write_meta_graph: false)
      whole = File.binread(data_file).chomp

      whole.bytesize.times do |length|
        File.binwrite(data_file, whole[0, length])
        expect { restorer.restore(session, folder) }.to raise_error(TensorStreamRs::FormatError)
      end
    end

    it "inflates no more of the second copy than its shape holds" do
      tf.variable([0.1], name: "a")
      saver.save(started, folder)
      swollen = records["a"].merge("held_data" => [Zlib.deflate("\0" * 1_000_000)].pack("m0"))
      File.write(data_file, {"variables" => {"a" => swollen}}.to_yaml)

      expect { saver.restore(session, folder) }.to raise_error(TensorStreamRs::FormatError, /more data than its shape/)
    end

    it "restores strings that deflate by more than a reader allows" do
      stub_const("TensorStreamRs::Checkpoint::PackedData::STRING_BYTES", 1000)
      text = tf.variable("a" * 100_000)
      saver.save(started, folder, write_meta_graph: false)
      text.load("")

      saver.restore(session, folder)
      expect(text.read_value).to eq("a" * 100_000)
    end
  end

  describe "a checkpoint of version 0.2.0" do
    let!(:variables) do
      [
        tf.variable([0.0, 0.0], name: "doubles"),
        tf.variable([0, 0], name: "integers"),
        tf.variable(0, name: "count")
      ]
    end

    it "gives the rounded values that its YAML holds" do
      saver.restore(session, fixture("checkpoints/0.2.0_doubles_yaml"))
      expect(variables.map(&:read_value)).to eql([[0.10000000149011612, 2.5], [1.0, 3.0], 7])
    end

    it "gives the exact values that its safetensors holds" do
      saver.restore(session, fixture("checkpoints/0.2.0_doubles_safetensors"))
      expect(variables.map(&:read_value)).to eql([[0.1, 2.5], [1, 3], 7])
    end
  end

  describe "a graph file's constant" do
    it "keeps its fractions in TensorFlow's text format, though it is declared an integer" do
      tf.get_default_graph.add_op!(:const, value: [2.5, 1.0], data_type: :int32, internal_name: "steps")
      graph = TensorStream::Graph.parse_from_string(tf.get_default_graph.as_graph_def)

      expect(session.run(graph["steps"])).to eq([2.5, 1.0])
    end

    it "keeps its high bits there too" do
      tf.constant([2**40], dtype: :int32, name: "large")
      graph = TensorStream::Graph.parse_from_string(tf.get_default_graph.as_graph_def)

      expect(session.run(graph["large"])).to eq([2**40])
    end
  end

  describe "load" do
    HeldValuesFixture::ROWS.each do |row|
      it "gives a #{row.declared} variable the #{row.held} tensor #{row.values}, bit for bit" do
        row.declare.load(row.tensor)
        expect(bits(store.tensor(row.name))).to eq(bits(row.tensor))
      end
    end

    [2.5, 0.1, 2**40, -2**63, 2**64 - 1].each do |number|
      it "gives #{number} to a variable that began as 0" do
        count = tf.variable(0)
        count.load(number)
        expect(count.read_value).to eql(number)
      end

      it "refuses #{number} for an int32 under :tensorflow numerics", numerics: :tensorflow do
        count = tf.variable(0, name: "count")

        expect { count.load(number) }.to raise_value_error(/cannot load variable count.*cannot hold/)
      end
    end

    it "refuses the first float beyond int64 under :tensorflow numerics", numerics: :tensorflow do
      expect { tf.variable(0, dtype: :int64).load(2.0**63) }.to raise_value_error(/cannot hold/)
    end

    it "lets NaN and infinities into a float32 under :tensorflow numerics", numerics: :tensorflow do
      w = tf.variable([0.0, 0.0, 0.0])
      w.load([Float::NAN, Float::INFINITY, 0.1])
      expect(w.read_value).to be_values([Float::NAN, Float::INFINITY, 0.1])
    end

    it "gives Ruby's numbers the variable's type where they fit" do
      count = tf.variable(0)
      rate = tf.variable(0.0)
      count.load(3.0)
      rate.load(3)

      expect(count.read_value).to eql(3)
      expect(rate.read_value).to eql(3.0)
    end

    it "refuses an integer beyond 64 bits" do
      expect { tf.variable(0).load(2**64 + 1) }.to raise_value_error(/more than 64 bits/)
    end

    it "refuses text for a number" do
      expect { tf.variable(0.0).load("1") }.to raise_value_error(/cannot hold/)
    end

    it "refuses a number for text" do
      expect { tf.variable("a").load(1) }.to raise_value_error(/cannot hold/)
    end

    it "refuses another shape than the one that the variable holds" do
      unshaped = tf.get_variable("unshaped")
      unshaped.load([1.0, 2.0])
      expect { unshaped.load([1.0]) }.to raise_value_error(/shape \[2\], not \[1\]/)
    end
  end
end

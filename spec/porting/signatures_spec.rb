# frozen_string_literal: true

require "json"
require_relative "../../rakelib/generate/functions_page"

RSpec.describe "the declared signatures" do
  signatures = TensorStreamRs::Signatures
  entries = signatures.sections.values.flatten(1)
  declared = entries.grep(signatures::Signature).to_h { |signature| [signature.label, signature] }
  # The label of each alias, and the label that it stands for.
  aliases = entries.grep(signatures::Alias).to_h { |entry| [entry.label, entry.target] }

  include Graphs

  it "are those in the manual" do
    expect(File.read(File.expand_path("../../docs/functions.md", __dir__))).to eq(FunctionsPage.text)
  end

  describe "beside TensorStream's functions" do
    let(:undeclared) do
      mixins = [TensorStream::OpHelper, TensorStream::StringHelper, TensorStreamRs::Patches::Names, Class]
      inherited = mixins.flat_map(&:instance_methods) + (Object.methods - [:print])
      internal = %i[
        __v_scope_name __version__ apply_data_type_coercion cast_axis check_allowed_types check_data_types
        check_if_dense _clip _embedding_lookup_and_transform _rank
      ]
      without_arguments = %i[executing_eagerly? float32 image layers math nn program train version]
      without_evaluator = %i[sec]
      inherited + internal + without_arguments + without_evaluator
    end

    def labels_in(group, except:)
      (tf.public_send(group).methods - except - undeclared).map { |name| "#{group}.#{name}" }
    end

    # The keywords of TensorStream's and this gem's methods, all along the chain of `super`.
    def keywords_behind(method)
      return [] unless method

      keywords = method.parameters.filter_map { |kind, name| name if kind in :key | :keyreq }
      keywords = [] unless method.source_location&.first&.include?("tensor_stream")
      keywords + keywords_behind(method.super_method)
    end

    it "cover every public function" do
      labels = (tf.methods - undeclared).map(&:to_s)
      labels += %w[nn math].flat_map { |group| labels_in(group, except: %i[floor_div print]) }
      labels += %w[image train].flat_map { |group| labels_in(group, except: tf.methods) }

      expect(labels).to include("matmul", "nn.relu", "image.decode_png")
      expect(labels - declared.keys - aliases.keys).to be_empty
    end

    it "take every keyword of the functions behind them" do
      lost = declared.flat_map do |label, signature|
        owner, name = signatures.locate(label)
        missing = keywords_behind(owner.instance_method(name)) - signature.parameters.flat_map(&:names)
        missing.map { |keyword| "#{label} #{keyword}" }
      end

      expect(lost).to be_empty
    end
  end

  describe "beside TensorFlow's" do
    # What comes after these in TensorFlow is about layouts, resources and sharding, or is an alias.
    last_compared = {
      "get_variable" => "use_resource",
      "variable_scope" => "reuse",
      "Variable" => "dtype",
      "Train::Saver.new" => "name",
      "train.Saver" => "name",
      "Train::Saver#save" => "strip_default_attrs",
      "matmul" => "b_is_sparse",
      "linalg.matmul" => "b_is_sparse",
      "train.latest_checkpoint" => "checkpoint_dir"
    }
    optional = %w[
      layout bad_indices_policy preferred_dtype dtype_hint beta index_type config device_policy execution_mode
      use_own_namescope_for_non_slot_vars skip_gradients_aggregation read_value sparse_gradient
    ]
    tensorflow = JSON.parse(File.read(File.expand_path("../fixtures/tensorflow/signatures.json", __dir__)))

    tensorflow.each do |label, theirs|
      it "have the arguments of #{label} in their order" do
        target = label
        target = aliases[target] while aliases.key?(target)
        # Each of our parameters may have several names.
        ours = declared.fetch(target).parameters.map { |parameter| parameter.names.map(&:to_s) }

        last = theirs.index(last_compared[label]) || -1
        left_out = optional - ours.flatten
        wanted = theirs[..last] - left_out
        positions = wanted.map { |name| ours.index { |names| names.include?(name) } }.uniq

        expect(positions).to eq([*0...positions.size]), "#{wanted} against #{ours}"
      end
    end
  end

  describe "in a call" do
    let(:x) { c([[1.0]]) }

    def complain(message) = raise_value_error(a_string_starting_with(message))

    it "refuse an unknown keyword, and list the known ones" do
      expect { tf.reduce_mean(x, axes: 1) }.to complain("reduce_mean has no keyword axes; it takes input_tensor, axis,")
    end

    it "refuse an unknown keyword of a constructor" do
      expect { tf.train.Saver(keep: 3) }.to complain("Train::Saver.new has no keyword keep")
      expect { tf.train.AdamOptimizer(lr: 3) }.to complain("Train::AdamOptimizer.new has no keyword lr")
    end

    it "refuse an unknown keyword of a run" do
      expect { tf.session.run(x, feed: {x => 1}) }.to complain("run has no keyword feed")
      expect { x.eval(feed: {x => 1}) }.to complain("Tensor#eval has no keyword feed")
    end

    it "refuse two values for one argument" do
      expect { tf.reduce_sum(x, 0, axis: 1) }.to complain("reduce_sum got two values for axis or reduction_indices")
    end

    it "refuse too few arguments, or too many" do
      expect { tf.concat([x, x]) }.to complain("concat needs axis")
      expect { tf.square(x, "a", "b") }.to complain("square takes at most 2 arguments by position, not 3")
    end

    it "refuse an argument that is not supported" do
      expect { tf.get_variable("a", [1], regularizer: 1) }.to complain("get_variable does not support regularizer: 1")
    end

    it "take a last Hash for keywords" do
      expect(tf.stop_gradient(1.0, {name: "still"}).name).to eq("still")
    end

    it "take nil for a default" do
      expect(tf.reduce_sum([[1, 2]], nil, nil, axis: 1).eval).to eq([3])
    end
  end
end

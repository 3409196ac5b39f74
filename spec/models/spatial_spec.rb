# frozen_string_literal: true

require_relative "recordings"

# spec/fixtures/make_spatial.py wrote these models.
RSpec.describe "imported ops on volumes, grids and regions" do
  include_context "with recorded models"

  let(:execution_error) { TensorStream::Evaluator::EvaluatorExcecutionException }

  {
    "conv" => "Conv over three axes takes pads, strides, dilations and groups",
    "conv_norm" => "Conv over three axes may be followed by a batch norm",
    "conv_integer" => "ConvInteger over three axes pads with the zero point",
    "conv_transpose" => "ConvTranspose over three axes leaves gaps where its stride is longer than its weights",
    "output_shape" => "ConvTranspose cuts or pads to its output_shape, though only a run tells its input's",
    "pools" => "pools over three axes take pads, dilations and a last window that overhangs",
    "grid_nearest" => "GridSample takes the nearest pixel under each padding",
    "grid_linear" => "GridSample blends two pixels along each axis under each padding",
    "grid_cubic" => "GridSample blends four pixels along each axis under each padding",
    "grid_volume" => "AffineGrid gives the points at which GridSample reads a volume",
    "suppression" => "NonMaxSuppression keeps the first of a tie, and an overlap that equals its threshold",
    "roi_align_10" => "RoiAlign of opset 10 has pixels' centres at whole coordinates",
    "roi_align_16" => "RoiAlign of opset 16 has them at halves",
    "roi_align_17" => "RoiAlign may ask for the older coordinates"
  }.each do |file, claim|
    describe(claim) { include_examples "a model that gives its recorded answers under both numerics", "spatial/#{file}" }
  end

  it "gives LpPool's norms over three axes" do
    expect_answers(predicted("spatial/lp_pool"), "spatial/lp_pool", tolerance: 1e-5)
  end

  describe "Conv over three axes" do
    it "refuses a volume that is too shallow for its weights" do
      shallow = TensorStreamRs::Tensor.new(shape: [1, 4, 1, 4, 4], dtype: :float32) { 0.0 }

      expect { load("spatial/conv").predict({x0: shallow}) }
        .to raise_error(TensorStream::ValueError, /a window of 3 does not fit an axis of 1/)
    end
  end

  describe "GridSample" do
    let(:model) { load("spatial/grid_linear") }
    let(:infinities) { TensorStreamRs::Tensor.new(shape: [1, 1, 3, 4], dtype: :float32) { Float::INFINITY } }

    it "gives zeros far outside an image, whatever its edge holds" do
      results = model.predict({x0: infinities, x1: [[[[1e30, 0.0], [0.0, -5.0]]]]})

      expect(results["y0_0"]).to eq([[[[0.0, 0.0]]]])
    end

    it "gives NaN for a point that is NaN" do
      results = model.predict({x0: [[[[1.0] * 4] * 3]], x1: [[[[Float::NAN, 0.0]]]]})

      expect(results.values.flatten).to all(be_nan)
    end

    it "refuses one grid for two images" do
      expect { model.predict(feeds("spatial/grid_linear").merge("x1" => [[[[0.0, 0.0]]]])) }
        .to raise_error(TensorStream::InvalidArgumentError, /expected shape \[2, /)
    end
  end

  describe "NonMaxSuppression" do
    let(:model) { load("spatial/suppression") }

    it "ranks a score of NaN last" do
      boxes = [[[0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5], *[[0, 0, 1, 1]] * 3]]
      scores = [[[Float::NAN, -2, -1, *[Float::NAN] * 3]]]

      expect(model.predict({x0: boxes, x1: scores})["y1_0"]).to eq([[0, 0, 2], [0, 0, 1]])
    end

    it "refuses fewer boxes than scores" do
      expect { model.predict({x0: [[[0, 0, 1, 1]]], x1: [[[1] * 6]]}) }
        .to raise_error(execution_error, /expected boxes of shape \[1, 6, 4\]/)
    end
  end

  describe "RoiAlign" do
    def pooled(regions, owners)
      inputs = feeds("spatial/roi_align_16").merge("x1" => regions, "x2" => owners)
      load("spatial/roi_align_16").predict(inputs, as: :tensor)["y0_0"]
    end

    it "takes no regions" do
      no_regions = TensorStreamRs::Tensor.new([], dtype: :float32).reshape(0, 4)

      expect(pooled(no_regions, []).shape).to eq([0, 2, 2, 3])
    end

    it "refuses a region of an image that is not in the batch" do
      expect { pooled([[0, 0, 1, 1]], [2]) }.to raise_error(execution_error, /2 is outside/)
    end

    it "refuses a corner that is NaN" do
      expect { pooled([[0, Float::NAN, 1, 1]], [0]) }.to raise_error(execution_error, /must be finite/)
    end

    it "refuses a region that would take years to sample" do
      expect { pooled([[0, 0, 1e15, 1]], [0]) }.to raise_error(execution_error, /samples are too many/)
    end
  end
end
